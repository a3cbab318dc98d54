"""Reading bills, as downloaded and as spreadsheets save them."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from scenecall.errors import ConfigError
from scenecall.operations.bills import files
from scenecall.operations.bills.bill import Billed, Unit
from scenecall.operations.bills.entries import Reading
from scenecall.operations.bills.periods import periods_of
from tests.bills import DAY, amount_file, amount_rows, cost_file, plain, zipped

SHANGHAI = ZoneInfo("Asia/Shanghai")
AMOUNTS, COSTS = amount_file(amount_rows(3, 1_200_000, 5000)), cost_file((DAY, "2.44"))


def read(data, zone=SHANGHAI, **options):
    data = data.encode() if isinstance(data, str) else data
    return files.read_bill(Path("bill"), data, Reading("CNY", zone, **options))


@pytest.mark.parametrize(
    "data",
    [
        zipped(amount=AMOUNTS, cost=COSTS),
        zipped(**{"x/b.csv": AMOUNTS, "x/a.csv": COSTS, "__MACOSX/x/._a.csv": "\0"}),
        AMOUNTS,
        AMOUNTS.replace(",1200000", ',"1,200,000"').replace("0.000002", "2.00E-06"),
        AMOUNTS.replace(",", ";").replace("0.0", "0,0").replace("1200000", "1.200.000"),
        AMOUNTS.replace(",", "\t").replace("1200000", "1.20E+06"),
        AMOUNTS.replace(DAY, "2026/1/1 0:00,2026/1/2 0:00"),
    ],
    ids=["zip", "zipped again", "amount", "US", "German", "scientific", "times"],
)
def test_counts_and_money_are_read_from_the_export(data):
    entries = read(data).entries
    billed = Billed.sum_of(entries)
    assert billed.counts == {Unit.REQUESTS: 3, Unit.MISS: 1_200_000, Unit.OUTPUT: 5000}
    assert billed.cost == Decimal("2.44")
    assert {entry.start for entry in entries} == {datetime(2026, 1, 1, tzinfo=SHANGHAI)}


@pytest.mark.parametrize(
    "text",
    [
        *(
            f'day,model,cost\n"{day}",m,1234.5'
            for day in ("2026/1/31", "20260131", "1/31/2026", "31.01.2026", "1/31/26", "46053")
        ),
        'Day,Model,Cost\n"Jan 31, 2026",m,"¥1,234.50"\nTotal,,1234.5',
        "一月账单\n\n日期,模型,金额（元）\n2026年1月31日,m,1234.5\n合计,,1234.5",
        "model;date;amount\rm;31-Jan-26;1.234,50\r",
        "start_time_iso,end_time_iso,model,wallet_type,cost,currency\n"
        "2026-01-30T16:00:00Z,2026-01-31T16:00:00Z,m,Paid,-1234.5,ＣＮＹ",
    ],
)
def test_a_day_and_its_cost_are_read_in_any_clear_form(text):
    (entry,) = read(text).entries
    start = datetime(2026, 1, 31, tzinfo=SHANGHAI)
    assert (entry.start, entry.end) == (start, start + timedelta(days=1))
    assert (entry.model, entry.cost) == ("m", Decimal("1234.5"))


def test_one_clear_date_shows_how_to_read_the_others():
    entries = read("day,model,cost\n02/01/2026,m,1\n13/01/2026,m,1").entries
    assert [(entry.start.month, entry.start.day) for entry in entries] == [(1, 2), (1, 13)]


def test_utc_date_is_in_utc_unless_a_zone_is_given():
    text = "user_id,utc_date,model,wallet_type,cost,currency\nu,20260131,m,Paid,1,CNY"
    assert read(text).entries[0].start == datetime(2026, 1, 31, tzinfo=UTC)
    zoned = files.read_bill(Path("bill"), text.encode(), Reading("CNY", UTC, SHANGHAI))
    assert zoned.entries[0].start == datetime(2026, 1, 31, tzinfo=SHANGHAI)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("day,model,cost\n02/01/2026,m,1", "bill:2: day is '02/01/2026': the day or the month"),
        ("day,model,cost\n2026-02-30,m,1", "bill:2: .* year first"),
        ("day,model,cost\n9999-12-31,m,1", "bill:2: .* year first"),
        ("day,model,cost\n2026-01-01 09:00,m,1", "with no time"),
        ("day;model;cost\n2026-01-01;m;1.234", "bill:2: cost is '1.234': it is ambiguous"),
        ("day,model,cost\n2026-01-01,m,NaN", "plain number"),
        ("day,model,cost\n2026-01-01,m,", "plain number"),
        ("day,model,cost\n2026-01-01,m,1e99", "too large"),
        ("day,model,cost\n2026-01-01,m,-1", "a refund is not usage"),
        ("day,model,cost\n2026-01-01,,1", "give every row its model"),
        ("day,model,cost\n2026-01-01,m,$1", "the bill is in USD, and the ledger in CNY"),
        ("day,model,cost (USD)\n2026-01-01,m,1", "the bill is in USD"),
        (COSTS.replace("CNY", "USD"), "the bill is in USD"),
        ("day,model\n2026-01-01,m", "add a column 'cost'"),
        ("model,cost\nm,1", "add a column 'day'"),
        ("day,model,cost\n", "no rows"),
        ("", "should name columns"),
        (plain(1) + "2028-01-01,m,1", "over the limit of 400 days"),
        (AMOUNTS.replace("output_tokens", "images"), "bill:4: type is 'images'"),
        (AMOUNTS.replace("0.000008", ""), "bill:4: price is ''"),
        ("日期,模型,金额".encode("gbk"), "not UTF-8"),
        (zipped(a=COSTS, b=COSTS), "two of its files are of one kind"),
        (zipped(**{"[Content_Types].xml": ""}), "a workbook cannot be read"),
        (zipped(), "holds 0 CSV files"),
        (zipped(cost=COSTS)[:-30], "the ZIP cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_cannot_be_read_for_sure_is_refused(data, message):
    with pytest.raises(ConfigError, match=message):
        read(data)


def test_the_limit_of_size_holds_inside_a_zip(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(ConfigError, match=r"cost-2026-01\.csv: it is over the limit"):
        read(zipped(cost=COSTS + "\n" * 1000))


def test_a_key_that_the_bill_lacks_is_refused():
    with pytest.raises(ConfigError, match=r"no key 'prd'\. Its keys are: prod"):
        read(AMOUNTS, keys=["prd"])
    with pytest.raises(ConfigError, match="names no keys"):
        read(COSTS, keys=["prod"])


def test_hours_are_gathered_into_days_with_no_gaps():
    hours = ("01T09", "01T17"), ("03T08", "03T09"), ("03T11", "03T12")
    costs = [(",".join(f"2026-01-{at}:00+08:00" for at in hour), 1) for hour in hours]
    periods = periods_of(read(cost_file(*costs)), datetime(2026, 1, 3, 11, 30, tzinfo=SHANGHAI))
    assert [(f"{p.start:%d %H}", f"{p.end:%d %H}", len(p.entries), p.is_over) for p in periods] == [
        ("01 09", "02 00", 1, True),
        ("02 00", "03 00", 0, True),
        ("03 00", "03 11", 1, True),
        ("03 11", "03 12", 1, False),
    ]
