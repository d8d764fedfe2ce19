"""Prints src/ops/median/networks.h: the merging and sorting networks of the median filter."""

Pairs = list[tuple[int, int]]

SORTS = [3, 5, 7]
MERGES = [(3, 3), (5, 5), (7, 7), (6, 3), (9, 9), (10, 10), (14, 14), (20, 5), (25, 25), (28, 14), (50, 50)]


def odd_even_merge(a: list[int], b: list[int], pairs: Pairs) -> list[int]:
    """Batcher's merge of two sorted lists of wires, of any lengths. Gives the wires in order."""
    if not a or not b:
        return a + b
    if len(a) == len(b) == 1:
        pairs.append((a[0], b[0]))
        return a + b
    evens, odds = odd_even_merge(a[::2], b[::2], pairs), odd_even_merge(a[1::2], b[1::2], pairs)
    merged = evens[:1]
    for odd, even in zip(odds, evens[1:], strict=False):
        pairs.append((odd, even))
        merged += [odd, even]
    return merged + odds[len(evens) - 1 :] + evens[len(odds) + 1 :]


def merge_sort(wires: list[int], pairs: Pairs) -> list[int]:
    half = len(wires) // 2
    if half == 0:
        return wires
    return odd_even_merge(merge_sort(wires[:half], pairs), merge_sort(wires[half:], pairs), pairs)


def in_place(pairs: Pairs, count: int) -> Pairs:
    """Renames wires so that each pair puts its lesser value first, and the result is in order."""
    place, renamed = list(range(count)), []
    for low, high in pairs:
        place[low], place[high] = sorted((place[low], place[high]))
        renamed.append((place[low], place[high]))
    return renamed


def macro(name: str, pairs: Pairs) -> str:
    lines = [f"#define {name}(X, v)"]
    for word in (f" X(v,{low},{high})" for low, high in pairs):
        if len(lines[-1]) + len(word) > 106:
            lines.append("   ")
        lines[-1] += word
    return " \\\n".join(lines)


def main() -> None:
    print("/* Made by scripts/sorting_networks.py. X(v, i, j) puts v[i] and v[j] in order. SORT_n sorts n")
    print(" * values, and MERGE_m_n merges m sorted values with the n that follow them. */")
    print("/* clang-format off */")
    for count in SORTS:
        pairs: Pairs = []
        merge_sort(list(range(count)), pairs)
        print(macro(f"SORT_{count}", in_place(pairs, count)))
    for first, second in MERGES:
        pairs = []
        odd_even_merge(list(range(first)), list(range(first, first + second)), pairs)
        print(macro(f"MERGE_{first}_{second}", in_place(pairs, first + second)))
    print("/* clang-format on */")


if __name__ == "__main__":
    main()
