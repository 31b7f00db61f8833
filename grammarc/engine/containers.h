// The containers that the engine is written with. `dialect.pyi` describes them, and `containers.pxd` declares them.
// They hold only plain records of integers. With GRAMMARC_CHECKED, every index is checked.
#pragma once
#include <Python.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <new>
#include <stdexcept>

using Index = long long;

inline void check(bool holds) {
#ifdef GRAMMARC_CHECKED
    if (!holds) throw std::out_of_range("an index of the engine is out of range");
#endif
}

template <class T> struct View {
    T* data = nullptr;
    Index size = 0;

    T& operator[](Index index) const { return check(0 <= index && index < size), data[index]; }
    View part(Index first, Index end) const { return check(0 <= first && first <= end && end <= size), View{data + first, end - first}; }
    View whole() const { return *this; }
    T* begin() const { return data; }
    T* end() const { return data + size; }
    int fill(const T& value) const { return std::fill(begin(), end(), value), 0; }
};

template <class T> struct Grid {
    View<T> cells;
    Index rows = 0, columns = 0;

    View<T> operator[](Index row) const { return cells.part(row * columns, (row + 1) * columns); }
};

template <class T> struct Rows : View<T> {
    using View<T>::data;
    using View<T>::size;
    Index capacity = 0;

    Rows() = default;
    explicit Rows(Index count) : capacity(count) {
        size = count;
        if (!(data = static_cast<T*>(std::calloc(count + 1, sizeof(T))))) throw std::bad_alloc();
    }
    Rows(const Rows& other) : Rows(other.size) { std::copy(other.begin(), other.end(), data); }
    Rows& operator=(Rows other) { return std::swap(data, other.data), size = other.size, capacity = other.capacity, *this; }
    Rows(Rows&& other) : View<T>(other), capacity(other.capacity) { other.data = nullptr; }
    ~Rows() { std::free(data); }

    Index add(T row) {
        if (size == capacity) reserve(size + 1);
        return data[size] = row, size++;
    }
    T pop() { return check(size > 0), data[--size]; }
    int resize(Index count) {
        if (count > capacity) reserve(count);
        if (count > size) std::fill(data + size, data + count, T{});
        return size = count, 0;
    }
    int push_heap(T key) { return add(key), std::push_heap(data, data + size, std::greater<T>()), 0; }
    T pop_heap() { return check(size > 0), std::pop_heap(data, data + size, std::greater<T>()), pop(); }
    int sort() {
        return std::sort(data, data + size, [](const T& one, const T& other) {
            const int32_t *a = reinterpret_cast<const int32_t*>(&one), *b = reinterpret_cast<const int32_t*>(&other);
            return std::lexicographical_compare(a, a + sizeof(T) / 4, b, b + sizeof(T) / 4);
        }), 0;
    }
    Index nbytes() const { return capacity * sizeof(T); }

  private:
    void reserve(Index count) {
        Index larger = std::max({count, 2 * capacity, Index(16)});
        void* moved = count <= INT32_MAX ? std::realloc(data, larger * sizeof(T)) : nullptr;  // records hold row numbers
        if (!moved) throw std::bad_alloc();
        data = static_cast<T*>(moved), capacity = larger;
    }
};

// A hash table with linear probing. A slot holds `base` plus a row, so raising `base` empties every slot at once.
template <class T> struct Numbering : Rows<T> {
    using Rows<T>::data;
    using Rows<T>::size;

    Numbering() { this->add(T{}), slots.resize(FIRST_SLOTS); }
    Index find(const T& key) const { return std::max(slots.data[slot_of(key)] - base, 0); }
    Index number(const T& key) {
        Index slot = slot_of(key);
        if (slots.data[slot] > base) return slots.data[slot] - base;
        if (2 * size >= slots.size) rehash(2 * slots.size), slot = slot_of(key);
        Index row = this->add(key);
        return slots.data[slot] = int32_t(base + row), row;
    }
    int clear() {
        base += int32_t(size), size = 1;
        return base > INT32_MAX / 4 ? rehash(slots.size) : 0;
    }
    int shrink() { return size = 1, rehash(FIRST_SLOTS); }
    Index nbytes() const { return Rows<T>::nbytes() + slots.nbytes(); }

  private:
    static constexpr Index FIRST_SLOTS = 64;
    Rows<int32_t> slots;
    int32_t base = 0;

    Index slot_of(const T& key) const {
        uint32_t words[sizeof(T) / 4];
        uint64_t mixed = 0, factor = 0x9E3779B97F4A7C15;  // any large odd number would do
        std::memcpy(words, &key, sizeof(T));
        for (uint32_t word : words) mixed += word * factor, factor *= 0x9E3779B97F4A7C15;
        Index slot = (mixed >> 32) & (slots.size - 1);
        while (slots.data[slot] > base && std::memcmp(&data[slots.data[slot] - base], &key, sizeof(T))) slot = (slot + 1) & (slots.size - 1);
        return slot;
    }
    int rehash(Index count) {
        slots.resize(count), slots.fill(0), base = 0;
        for (Index row = 1; row < size; ++row) slots.data[slot_of(data[row])] = int32_t(row);
        return 0;
    }
};

// Between Python and the engine

struct Interrupted {};
struct PythonError {};
inline int interrupt() { throw Interrupted(); }
template <class T> T guarded(T result) { return result; }

inline void raise_in_python() {
    try { throw; }
    catch (const PythonError&) {}
    catch (const Interrupted&) { PyErr_SetNone(PyExc_InterruptedError); }
    catch (const std::bad_alloc&) { PyErr_NoMemory(); }
    catch (const std::out_of_range& error) { PyErr_SetString(PyExc_IndexError, error.what()); }
    catch (const std::exception& error) { PyErr_SetString(PyExc_TypeError, error.what()); }
}

// A cell is a number of the array, or a record that is one of its rows.
template <class T> Grid<T> grid(PyObject* array) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(array, &buffer, PyBUF_C_CONTIGUOUS)) throw PythonError();
    Index item = buffer.itemsize, rows = buffer.ndim ? buffer.shape[0] : 1, last = buffer.ndim > 1 ? buffer.shape[buffer.ndim - 1] : 1;
    View<T> cells{static_cast<T*>(buffer.buf), Index(buffer.len / sizeof(T))};
    Index columns = 1;
    for (int axis = 1; axis < buffer.ndim; ++axis) columns *= buffer.shape[axis];
    PyBuffer_Release(&buffer);
    if (item != alignof(T) || (item != sizeof(T) && item * last != sizeof(T))) throw std::invalid_argument("the engine was given an array of the wrong type");
    return Grid<T>{cells, rows, Index(columns * item / sizeof(T))};
}
template <class T> View<T> view(PyObject* array) { return grid<T>(array).cells; }
template <class T> PyObject* copied(const View<T>& rows) {
    return PyByteArray_FromStringAndSize(reinterpret_cast<const char*>(rows.data), rows.size * sizeof(T));
}
