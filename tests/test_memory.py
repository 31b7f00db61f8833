from concurrent.futures import ThreadPoolExecutor

from grammarc import memory


class Owner:
    pass


def keep(owner, key, size=10):
    return memory.kept(owner, key, lambda: [key], lambda _: size)


def test_a_value_that_grows_pushes_out_the_oldest_and_stays_even_if_it_is_too_large(memory_of):
    kept, owner = memory_of(100), Owner()
    oldest, newer, growing = (keep(owner, key) for key in "abc")
    memory.charge(id(growing), 75)
    memory.charge(id(oldest), 1000)  # it is no longer kept, so it costs nothing
    assert kept.currsize == 95 and keep(owner, "b") is newer
    memory.charge(id(growing), 1000)
    assert len(kept) == 1 and keep(owner, "c") is growing


def test_a_value_goes_with_its_owner(memory_of):
    kept, short_lived, owner = memory_of(100), Owner(), Owner()
    assert keep(short_lived, "a") is not keep(owner, "a")
    del short_lived
    keep(owner, "a")
    assert kept.currsize == 10


def test_threads_get_their_own_values_and_keep_the_sizes_right(memory_of):
    kept, owner = memory_of(200), Owner()

    def use(number):
        value = keep(owner if number % 3 else Owner(), number % 30)
        memory.charge(id(value), 7)
        return value == [number % 30]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(use, range(3000)))
    assert kept.currsize == sum(entry.size for entry in list(kept.values())) <= 200
