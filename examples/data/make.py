#!/usr/bin/env python3
"""Writes the made-up sample files of the guides, in this folder. README.md describes them."""

import itertools
import math
from pathlib import Path
from random import Random

FOLDER = Path(__file__).resolve().parent

PLANT_COLUMNS = "id,height_cm,stem_mm,leaf_length_mm,leaf_width_mm,species,soil,flowering"
# The typical height, stem thickness, leaf length and leaf width of each species, and its soil.
SPECIES = {
    "alba": ([30, 4, 40, 24], "sand"),
    "rubra": ([55, 7, 75, 16], "loam"),
    "viridis": ([80, 10, 55, 34], "clay"),
}
SOILS = [soil for _, soil in SPECIES.values()]

SPINS = 12
# A ring with three antiferromagnetic bonds, and two chords. Spins are numbered from 1.
COUPLINGS = {(i, i + 1): -0.4 if i % 3 == 0 else 0.4 for i in range(1, SPINS)}
COUPLINGS |= {(1, SPINS): 0.4, (2, 8): 0.3, (5, 11): -0.3}

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
SITES = 20
CONTACTS = [(2, 17), (4, 11), (6, 19), (8, 14)]


def write(name: str, lines: list[str]) -> None:
    (FOLDER / name).write_text("".join(f"{line}\n" for line in lines))


def plant(random: Random) -> list[str]:
    """One hidden size scales all four lengths, and larger plants flower more often."""
    species = random.choice(list(SPECIES))
    (typical, usual_soil), size = SPECIES[species], random.gauss(0, 1)
    lengths = [f"{it * math.exp(0.15 * size + random.gauss(0, 0.05)):.1f}" for it in typical]
    soil = usual_soil if random.random() < 0.7 else random.choice(SOILS)
    return [*lengths, species, soil, "yes" if size + random.gauss(0, 0.5) > 0 else "no"]


def write_plants(name: str, rows: dict[str, list[str]]) -> None:
    write(name, [PLANT_COLUMNS, *(",".join([key, *row]) for key, row in rows.items())])


def plants(random: Random) -> None:
    complete = {f"plant-{n}": plant(random) for n in range(1, 401)}
    write_plants("plants-complete.csv", complete)
    incomplete = {
        key: ["" if random.random() < 0.05 else cell for cell in row]
        for key, row in complete.items()
    }
    write_plants("plants.csv", incomplete)

    new = [(f"plant-{n}", plant(random)) for n in range(401, 496)]
    # Each anomaly takes one length from a plant of another species, so no value is extreme.
    swaps = [("alba", "viridis", 0), ("viridis", "alba", 1), ("alba", "rubra", 2)]
    swaps += [("rubra", "viridis", 3), ("viridis", "rubra", 3)]
    for n, (species, donor, column) in enumerate(swaps, 1):
        row = next(row for row in iter(lambda: plant(random), None) if row[4] == species)
        row[column] = f"{SPECIES[donor][0][column]:.1f}"
        new.append((f"odd-{n}", row))
    random.shuffle(new)
    write_plants("plants-new.csv", dict(new))


def spins(random: Random) -> None:
    """Exact, independent draws from P(s) ∝ exp(Σ Jᵢⱼ sᵢ sⱼ), by listing every state."""
    states = list(itertools.product([-1, 1], repeat=SPINS))
    weights = [
        math.exp(sum(value * state[i - 1] * state[j - 1] for (i, j), value in COUPLINGS.items()))
        for state in states
    ]
    rows = [",".join(map(str, state)) for state in random.choices(states, weights, k=2000)]
    write("spins.csv", [",".join(f"s{n}" for n in range(1, SPINS + 1)), *rows])
    planted = [f"{i},{j},{value}" for (i, j), value in sorted(COUPLINGS.items())]
    write("spins-couplings.csv", ["i,j,value", *planted])


def family(random: Random) -> None:
    """Each site prefers four residues. In a contact, one site's choice mostly fixes the other's."""
    preferred = [random.sample(AMINO_ACIDS, 4) for _ in range(SITES)]

    def residue(site: int, choice: int) -> str:
        is_usual = random.random() < 0.9
        return preferred[site][choice] if is_usual else random.choice(AMINO_ACIDS + "-")

    sequences: list[list[str]] = []
    for _ in range(500):
        choices = random.choices(range(4), [4, 3, 2, 1], k=SITES)
        for i, j in CONTACTS:
            if random.random() < 0.8:
                choices[j - 1] = choices[i - 1]
        sequences.append([residue(site, choice) for site, choice in enumerate(choices)])
    # Real families are sampled unevenly, so one sequence gets many close relatives.
    for _ in range(100):
        relative = sequences[0].copy()
        relative[random.randrange(SITES)] = random.choice(AMINO_ACIDS)
        sequences.append(relative)
    write("family.fasta", [f">seq{n}\n{''.join(it)}" for n, it in enumerate(sequences, 1)])
    write("family-contacts.csv", ["i,j", *(f"{i},{j}" for i, j in CONTACTS)])

    # The double mutant changes both sites of a contact, to residues that go together.
    consensus = [residues[0] for residues in preferred]
    records = [f">consensus\n{''.join(consensus)}"]
    for sites in [CONTACTS[0][:1], CONTACTS[0][1:], CONTACTS[0]]:
        mutant = consensus.copy()
        for site in sites:
            mutant[site - 1] = preferred[site - 1][1]
        name = "+".join(f"{consensus[site - 1]}{site}{mutant[site - 1]}" for site in sites)
        records.append(f">{name}\n{''.join(mutant)}")
    write("family-mutants.fasta", records)


if __name__ == "__main__":
    for seed, make in enumerate([plants, spins, family]):
        make(Random(seed))
