"""A table of orders with dates, money and categories, and the ways in which people save it."""

import csv
import io
from datetime import date, timedelta
from functools import cache

import numpy as np

HEADER = ["Ordered", "Shipped", "Region", "Price", "Discount", "Units", "Returned"]


@cache
def build_orders(row_count=600):
    """Return rows of Python values. Orders are returned at weekends and after a long wait."""
    rng = np.random.default_rng(0)
    rows = []
    for _ in range(row_count):
        ordered = date(2024, 1, 1) + timedelta(int(rng.integers(700)))
        wait = int(rng.integers(1, 20))
        price = round(float(rng.uniform(-500, 4000)), 2)
        rate = 0.05 + 0.45 * (ordered.weekday() > 4) + 0.3 * (wait > 12) + 0.15 * (price > 2000)
        rows.append(
            [
                ordered,
                ordered + timedelta(wait),
                str(rng.choice(["North", "Zürich", "São Paulo"])),
                price if rng.random() > 0.05 else None,
                float(rng.choice([0, 0.05, 0.1, 0.25])),
                int(rng.integers(1, 2500)),
                "yes" if rng.random() < rate else "no",
            ]
        )
    return rows


def format_rows(rows, date_layout="%Y-%m-%d", format_price=str, format_discount=str, blank=""):
    """Return `rows` as text."""
    return [
        [
            ordered.strftime(date_layout),
            shipped.strftime(date_layout),
            region,
            blank if price is None else format_price(price),
            format_discount(discount),
            str(units),
            returned,
        ]
        for ordered, shipped, region, price, discount, units, returned in rows
    ]


def format_dollars(price):
    return f"${price:,.2f}" if price >= 0 else f"(${-price:,.2f})"


def format_euros(price):
    return f"{price:,.2f} €".translate(str.maketrans(",.", ".,"))


def format_report_rows(rows):
    """Return `rows` with day-first dates, money, percentages and a word for blanks."""
    return format_rows(rows, "%d/%m/%Y", format_dollars, "{:.0%}".format, "n/a")


def build_total(rows, label="Total"):
    price = sum(row[3] or 0 for row in rows)
    return [label, "", "", f"{price:.2f}", "", str(sum(row[5] for row in rows)), ""]


def to_csv(rows, delimiter=",", line_end="\n"):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator=line_end).writerows(rows)
    return buffer.getvalue()


def write_file(directory, content, name="data.csv"):
    path = directory / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
