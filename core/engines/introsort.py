"""The first stage of an introsort, which is where equal keys change places. What follows it is a stable sort."""

LONGEST_LEFT_UNSORTED = 16


def partitioned(keys: list[int]) -> list[int]:
    """Returns the keys' indices after quicksort has split them into short stretches, about medians of three.

    An introsort turns to heapsort if the splits go badly, which takes an input made for the purpose. This does not.
    """
    order, stretches = list(range(len(keys))), [(0, len(keys))]
    while stretches:
        start, end = stretches.pop()
        if end - start <= LONGEST_LEFT_UNSORTED:
            continue
        pivot = sorted(keys[order[at]] for at in (start, (start + end) // 2, end - 1))[1]
        # Hoare's scheme: both ends move inwards, and stop at a key that equals the pivot too.
        left, right = start, end - 1
        while True:
            while keys[order[left]] < pivot:
                left += 1
            while keys[order[right]] > pivot:
                right -= 1
            if left >= right:
                break
            order[left], order[right] = order[right], order[left]
            left, right = left + 1, right - 1
        stretches += [(start, left), (left, end)]
    return order
