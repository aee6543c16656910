"""Writes the synthetic data in examples/. The same seed gives the same bytes."""

import argparse
import csv
import json
import random
from collections.abc import Iterable, Iterator
from pathlib import Path

SEED = 2007
DATES = ("2025-03-03", "2025-03-04")


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


# Commonest first.
GROCERIES = names("""
    milk, bread, bananas, eggs, apples, cheddar, yogurt, potatoes, onions, tomatoes, chicken, carrots,
    orange juice, rice, crisps, chocolate, cucumber, toilet paper, tea, cereal, ham, grapes, lettuce,
    sausages, peppers, biscuits, mushrooms, sparkling water, frozen peas, salmon, lemons, broccoli, beer,
    red wine, strawberries, ice cream, spinach, garlic, butter, coffee, olive oil, oats, tuna, honey,
    washing-up liquid, peanut butter, avocado, minced beef, sugar, flour, spaghetti, tomato sauce, cola,
    shampoo, bin bags, jam, pears, toothpaste, parmesan, croissant, salsa, lime, soy sauce, ginger, noodles,
    sandwich, tortillas, coconut milk, curry paste, basil, mozzarella, baking powder, vanilla, newspaper,
    nappies, baby wipes, burger buns, charcoal, ketchup, cat food, cat litter
""")
# Each (share of baskets, items). A quick trip is nearly the whole basket, which is what DOFIA looks for.
QUICK_TRIPS = [
    (0.07, names("coffee, croissant, newspaper")),
    (0.06, names("sandwich, crisps, cola, apples")),
    (0.04, names("spaghetti, tomato sauce, parmesan, minced beef, red wine")),
    (0.03, names("beer, burger buns, charcoal, ketchup, sausages")),
]
# A recipe is a small part of a large shop: it fills little of it, but is far from chance, as MINI asks.
RECIPES = [
    (0.07, names("flour, sugar, butter, baking powder, vanilla")),
    (0.07, names("tortillas, avocado, salsa, lime")),
    (0.06, names("noodles, soy sauce, ginger, garlic")),
    (0.05, names("curry paste, coconut milk, rice")),
    (0.05, names("mozzarella, basil, tomatoes")),
    (0.05, names("nappies, baby wipes")),
    (0.04, names("cat food, cat litter")),
]
STORES = {"harbour": QUICK_TRIPS[2:], "station": QUICK_TRIPS[:2], "university": QUICK_TRIPS[1:3]}

PAGES = names("""
    home, search, offers, shoes, jackets, bags, reviews, size guide, delivery info, returns, wish list,
    account, gift cards, store finder, blog, help
""")
JOURNEYS = [
    (0.10, names("shoes, size guide, cart, checkout")),
    (0.07, names("offers, voucher, cart, checkout")),
    (0.05, names("account, order history, checkout")),
    (0.12, names("jackets, cart, delivery info")),
]

OPENINGS = ["Problem with", "Question about", "Please help with", "Still waiting on", "Unhappy with", "About"]
WORDS = names("""
    order, account, app, website, price, email, product, size, colour, store, receipt, phone, offer, gift,
    stock, review, address, staff, newsletter, discount, quality, label, box, weekend, manual, warranty
""")
THEMES = {
    "2025-W10": ["password reset link expired", "parcel left outside in the rain", "card charged twice"],
    "2025-W11": ["voucher code rejected at checkout", "card charged twice", "courier tracking not updating"],
}


def popular(chance: random.Random, things: list[str], draws: int) -> list[str]:
    """Independent draws, in which the first things are the likeliest."""
    return chance.choices(things, [1 / (place + 4) for place in range(len(things))], k=draws)


def planted(chance: random.Random, bundles: list[tuple[float, list[str]]]) -> list[str]:
    """One of the bundles, now and then short of an item, or else nothing."""
    shares = [share for share, _ in bundles]
    [bundle] = chance.choices([*(items for _, items in bundles), []], [*shares, 1 - sum(shares)])
    return [item for item in bundle if chance.random() > 0.03]


def mixed(chance: random.Random, items: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(items))
    return chance.sample(distinct, len(distinct))


def basket(chance: random.Random, trips: list[tuple[float, list[str]]]) -> list[str]:
    if trip := planted(chance, trips):
        return mixed(chance, trip + popular(chance, GROCERIES, chance.choice([0, 0, 1, 1, 2])))
    recipe = planted(chance, RECIPES)
    return mixed(chance, recipe + popular(chance, GROCERIES, chance.randint(3, 8)))


def order_lines(chance: random.Random) -> Iterator[list[object]]:
    yield ["order_id", "date", "store", "product", "quantity"]
    order = 10_000
    for date in DATES:
        for store, trips in STORES.items():
            for _ in range(150):
                order += 1
                for product in basket(chance, [(3 * share, items) for share, items in trips]):
                    yield [order, date, store, product, chance.choice([1, 1, 1, 2, 3])]


def clicks(chance: random.Random) -> Iterator[dict[str, object]]:
    for visit in range(1_200):
        journey = planted(chance, JOURNEYS)
        pages = popular(chance, PAGES, chance.randint(0, 2) if journey else chance.randint(1, 5)) + journey
        yield {"visit": visit + 1, "date": DATES[visit // 600], "pages": pages}


def tickets(chance: random.Random) -> Iterator[list[object]]:
    yield ["ticket", "week", "subject"]
    for ticket in range(1_200):
        week = list(THEMES)[ticket // 600]
        subject = f"{chance.choice(OPENINGS)} my {' and the '.join(popular(chance, WORDS, 2))}"
        if chance.random() < 0.3:
            subject += f": {chance.choice(THEMES[week])}"
        yield [ticket + 1, week, subject]


def write_csv(path: Path, rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[1] / "examples")
    folder = parser.parse_args().folder
    chance = random.Random(SEED)
    write_csv(folder / "baskets.csv", (basket(chance, QUICK_TRIPS) for _ in range(3_000)))
    write_csv(folder / "order_lines.csv", order_lines(chance))
    (folder / "clicks.jsonl").write_bytes("".join(f"{json.dumps(row)}\n" for row in clicks(chance)).encode())
    write_csv(folder / "tickets.csv", tickets(chance))


if __name__ == "__main__":
    main()
