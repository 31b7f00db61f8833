# What Cython must know of `containers.h`.

cdef extern from "containers.h" nogil:
    cppclass View[T]:
        long long size
        T& operator[](long long)
        View[T] part(long long, long long)
        View[T] whole()
        T* begin()
        T* end()
        int fill(T)

    cppclass Grid[T]:
        View[T] cells
        long long rows, columns
        View[T] operator[](long long)

    cppclass Rows[T](View[T]):
        Rows()
        Rows(long long)
        long long add(T)
        T pop()
        int resize(long long)
        int push_heap(T)
        T pop_heap()
        int sort()
        long long nbytes()

    cppclass Numbering[T](Rows[T]):
        Numbering()
        long long find(T)
        long long number(T)
        int clear()
        int shrink()

    void raise_in_python()
    int interrupt()
    T guarded[T](T) except +raise_in_python

cdef extern from "containers.h":
    Grid[T] grid[T](object) except +raise_in_python
    View[T] view[T](object) except +raise_in_python
    object copied(...)
