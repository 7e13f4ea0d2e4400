"""A table with two readings is refused, and the option that the error names settles it."""

import csv
import io
from pathlib import Path

import pytest

from clearcrew.errors import SetupError
from clearcrew.files import read_file
from clearcrew.files._read import read_argument

SALES = "shop,sold\nHull,4\nYork,9\n"
BILLS = "Invoice,Vendor,Amount\nI1,Acme,10\nI2,Bolt,20\n"


def cells(text, **options):
    Path("in.csv").write_text(text, encoding="utf-8")
    return " / ".join("+".join(row.values()) for row in read_file("in.csv", **options))


@pytest.mark.parametrize(
    ("text", "options", "right"),
    [
        ("Source,Till\nOwner,Kim\n\n" + SALES, {"header_row": 4}, "Hull+4 / York+9"),
        ("Source,Till\nDay,2024-03-01\n" + SALES, {"header_row": 3}, "Hull+4 / York+9"),
        ("Source,Till\n\nShop,Region\nHull,East\nYork,North\n", {"header_row": 3}, "Hull+East / York+North"),
        ("Source,Till\nsku,item\nA1,Tea\nB7,Jam\n", {"header_row": 2}, "A1+Tea / B7+Jam"),
        ("# from the till, by Kim\nShop,Region\nHull,East\n", {"header_row": 2}, "Hull+East"),
        ("a,b\nx,1\n\nshop,sold,left\nHull,4,1\n", {"header_row": 4}, "Hull+4+1"),
        ("Shop name,\nHull,shut\nYork,open\n", {"header_row": 1}, "Hull+shut / York+open"),
        ("Shop name\nHull\n\nYork\nLeeds\n", {"header_row": 1}, "Hull / York / Leeds"),
        ("Shop list\nnumber\n1\n2\n", {"header_row": 2}, "1 / 2"),
        (
            "Menu path\nFile|Open|Recent\nEdit|Find|Next\n",
            {"delimiter": "none"},
            "File|Open|Recent / Edit|Find|Next",
        ),
        ("Tags\nnew\nred;big\nUK;EU\nUS;EU\n", {"delimiter": "none"}, "new / red;big / UK;EU / US;EU"),
        ("Full name\nKim Ore\n\nLee,Bo\n", {"delimiter": "none"}, "Kim Ore / Lee,Bo"),
        ("Sizes sold\nS\nS;M\nM;L\nS;L\n", {"delimiter": "none"}, "S / S;M / M;L / S;L"),
        ("Name\n\nLee,Kim\n\nOre,Bo\n", {"delimiter": "none"}, "Lee,Kim / Ore,Bo"),
        ("a,b\tc\nx,y\tz\n", {"delimiter": "tab"}, "x,y+z"),
        ("SKU-7,Tea\nSKU-12,Jam\n", {"header_row": 0}, "SKU-7+Tea / SKU-12+Jam"),
        ("Kim,TRUE\nBo,FALSE\n", {"header_row": 0}, "Kim+TRUE / Bo+FALSE"),
        ("Kim,1990,2020\nBo,1985,2021\n", {"header_row": 0}, "Kim+1990+2020 / Bo+1985+2021"),
        (SALES + "Total,13\n", {"skip_rows": [-1]}, "Hull+4 / York+9"),
        (SALES + "Gesamt:,12\n", {"skip_rows": [-1]}, "Hull+4 / York+9"),
        (SALES + "Total (net),12 crates\n", {"skip_rows": [-1]}, "Hull+4 / York+9"),
        (SALES.replace("Hull", "Total,13\nHull"), {"skip_rows": [2]}, "Hull+4 / York+9"),
        (SALES + ",13\n", {"skip_rows": [-1]}, "Hull+4 / York+9"),
        (SALES + "North total,13\nBath,2\nTotal,15\n", {"skip_rows": [4, -1]}, "Hull+4 / York+9 / Bath+2"),
        ("firm,staff\nShell,4\nTotal,9\n", {"keep_rows": True}, "Shell+4 / Total+9"),
        (SALES.replace("Hull", ",crates\nHull"), {"skip_rows": [2]}, "Hull+4 / York+9"),
        (SALES.replace("Hull", "Unit,Crates\nHull"), {"skip_rows": [2]}, "Hull+4 / York+9"),
        (SALES + "Total,2\n", {"skip_rows": [-1]}, "Hull+4 / York+9"),
        (SALES + "Average,6.5\n", {"skip_rows": [-1]}, "Hull+4 / York+9"),
        (
            "shop,in,sum\nHull,EUR,4.33\nYork,EUR,9.33\nTotal,EUR,13.67",
            {"skip_rows": [-1]},
            "Hull+EUR+4.33 / York+EUR+9.33",
        ),
        ("shop,sold\nHull,4\n,1\nYork,9\n,14\n", {"skip_rows": [-1]}, "Hull+4 / +1 / York+9"),
        ("shop,sold\nHull,4\nHull total,4\nYork,9\n", {"skip_rows": [3]}, "Hull+4 / York+9"),
        (
            "Till,Hull,May\nshop,area,sold\nHull,East,4\nEly,Fen,9\n",
            {"header_row": 2},
            "Hull+East+4 / Ely+Fen+9",
        ),
        ("source,till\n" + SALES, {"header_row": 2}, "Hull+4 / York+9"),
        ('shop,sold\nEly,1\nRye,2\nHull,"\nYork,"\n', {"quote": "none"}, 'Ely+1 / Rye+2 / Hull+" / York+"'),
        (SALES + ",\nCounted by Kim,\n", {"skip_rows": [-1]}, "Hull+4 / York+9"),
        (SALES + "Counted by Kim\n", {"skip_rows": [-1]}, "Hull+4 / York+9"),
        (
            "home,away\naway,home\nhome,away\nhome,home\n",
            {"keep_rows": True},
            "away+home / home+away / home+home",
        ),
        ('n,note\n1,"\n2,"\n3,x\n', {"quote": "none"}, '1+" / 2+" / 3+x'),
        ('n\tnote\n1\t"big\n2\tit is 12"\n', {"quote": "none"}, '1+"big / 2+it is 12"'),
        ('n,note\n1,"costs\n2,50"\n', {"quote": "double"}, "1+costs\n2,50"),
    ],
)
def test_the_error_names_the_option_that_gives_the_right_rows(text, options, right):
    with pytest.raises(SetupError) as refusal:
        cells(text)
    [(name, value)] = options.items()
    assert f"{name}={value!r}" in str(refusal.value)
    assert cells(text, **options) == right


@pytest.mark.parametrize(
    ("text", "right"),
    [
        ("Sales in March\n" + SALES, "Hull+4 / York+9"),
        ("Sales, March\n\nshop,sold,left\nHull,4,1\n", "Hull+4+1"),
        ("Our shops\n\nShop,Region\nHull,East\n", "Hull+East"),
        ("Our shops,,\nShop,Region,Owner\nHull,East,Kim\n", "Hull+East+Kim"),
        ("# from the till\nShop,Region\nHull,East\n", "Hull+East"),
        ("Our shops\n\nnumber\n007\n008\n", "007 / 008"),
        (SALES + "\nBath,2\n" + SALES, "Hull+4 / York+9 / Bath+2 / Hull+4 / York+9"),
        ("shop,sold\nHull,n/a\nYork,9\nBath,2\nEly,\n", "Hull+n/a / York+9 / Bath+2 / Ely+"),
        ("film,year\nAlien,1979\nTotal Recall,1990\n", "Alien+1979 / Total Recall+1990"),
        ("Our shops\n\nShop,Region\nHull,East\nYork,\n", "Hull+East / York+"),
        ('Id;Text\n7;"Late\nAlso, torn\nAnd, wet\nSo, refund"\n', "7+Late\nAlso, torn\nAnd, wet\nSo, refund"),
        ("#,colour\n#1,#fff\n#2,# 000\n", "#1+#fff / #2+# 000"),
        (
            "Ticket,Team\nIt broke,Care\n\nIt is late,Post\nWrong size,Returns\n",
            "It broke+Care / It is late+Post / Wrong size+Returns",
        ),
        ("shop,2023,2024\nHull,4,5\n", "Hull+4+5"),
        ("a,b,c,d,e\n00123,1.10,1e3,12345678901234567890,NO\n", "00123+1.10+1e3+12345678901234567890+NO"),
        ('n,note\n1,"Dear Kim\nHello, again"\n', "1+Dear Kim\nHello, again"),
    ],
)
def test_a_table_with_one_reading_needs_no_option(text, right):
    assert cells(text) == right


@pytest.mark.parametrize(
    "text",
    [
        "firm,staff\nShell,380\nBP,240\nTotal,200",
        "firm,home,staff\nTotal,France,400\nShell,UK,380\nBP,UK,240",
        "name,use\nlen,Counts 1 list\nmax,Picks 1 of many\nsum,Adds 2 or more numbers",
        "rating,votes\nGood,5\nPoor,2\nAverage,9",
        "film,year\nGhost,1990\nTotal Recall,1990\nUp,2009",
        "team,wins\nA,1\nB,1\n,2\nC,4\nD,1\n,3\nE,2\nF,2\n,1\nG,1",
        "plan,price\nBasic,Free\nPro,10\nTeam,50",
        "setting,value\nmodel,small\nretries,3\nseconds,60",
        "Name,Age\nKim,Unknown\nBo,40\nAl,50",
        "Name,Town,Room\nKim,Hull,Lobby\nBo,York,A12\nAl,Ely,B14",
        "Question,Answer\nWhere is Hull?,England\nWhat is 2+2?,4\nWhat is 3*3?,9",
        "Invoice,Vendor,Amount\nI1,Acme,10\nI2,Bolt,20\nI3,,30",
        "name,rank,town\nKim,1,Hull\nBo,2,York\nAl,3,",
        "item,price\nTea,100\nJam,200\nHam,300",
        "Name,Tea,Jam\nKim,Tea,Jam\nBo,,Jam\n,Tea,Jam",
        "group,item,n\nA,x,10\n,y,20\n,z,30",
        "item,fee\nTea,0\nJam,12.99\nHam,12.99",
        "topic\nAI\nRobots\nWeb3\n5G",
        "Name,Town,Job\nKim,Hull,Cook\nBo,York,Vet\n\nAl,Ely,Nurse\nJo,Rye,Judge",
        'text,team\n"Hello,\nMy card is lost",cards\n"Hi team,\n\nIt is late",post',
        'text,team,stars\n"Late, torn, wet\nand cold",post,1\nFine,care,5',
    ],
)
def test_an_ordinary_table_is_read_as_any_csv_reader_reads_it(text):
    _, *rows = filter(None, csv.reader(io.StringIO(text)))
    assert cells(text) == " / ".join(map("+".join, rows))


@pytest.mark.parametrize(
    "credit", ["(20.00)", "($20.00)", "$(20.00)", "20.00-", "\u221220.00", "20.00 CR", "EUR -20"]
)
def test_a_total_is_found_however_a_credit_is_written(credit):
    with pytest.raises(SetupError, match=r"totals.*skip_rows=\[-1\]"):
        cells(f"Vendor,Town,Amount\nAcme,Hull,$10.00\nBolt,Ely,{credit}\nCog,Rye,$50.00\nTOTAL,All,$40.00")


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (BILLS + "Balance due,,30", [-1]),
        (BILLS + "Q1,,30", [-1]),
        ("shop,sold\nHull,1\nYork,2\n,3", [-1]),
        (BILLS + "Zu zahlen,-,30 EUR", [-1]),
        (BILLS + "Balance due,All vendors,30", [-1]),
        (BILLS + ",Balance due,30", [-1]),
        (BILLS + "TOTAL,With tax,36", [-1]),
        (BILLS + "Carried forward,,30\nI3,Cog,5", [4]),
        (BILLS + "Carried forward,,30\nBrought forward,,30\nI3,Cog,5\nOwed,,35", [4, 5, -1]),
        (BILLS + "March,,30\nI3,Cog,5\nI4,Dyn,6\nApril,,11", [4, -1]),
        (
            "shop,area,sold\nHull,East,4\nEly,,1\nRye,,1\nYork,North,9\nSo far,,15\nBath,West,2\nAyr,West,1",
            [6],
        ),
        ("day,what,ref,paid\n2024-03-01,Tea,a,10\n2024-03-02,Jam,b,20\n2024-03-31,Closing,,30", [-1]),
        ("item,price\nTea,12.40\nJam,7.35\nTo pay,19.75", [-1]),
        (BILLS + "INVOICE,VENDOR,AMOUNT\nI3,Cog,5", [4]),
    ],
)
def test_a_row_that_is_not_data_is_found_whatever_it_is_called(text, lines):
    with pytest.raises(SetupError) as refusal:
        cells(text)
    assert f"skip_rows={lines}" in str(refusal.value)
    rows = text.replace(",", "+").split("\n")
    skipped = [rows[line if line < 0 else line - 1] for line in lines]
    assert cells(text, skip_rows=lines) == " / ".join(row for row in rows[1:] if row not in skipped)


@pytest.mark.parametrize(
    "text",
    [
        BILLS + "Vendor,Invoice,Amount\nCog,I3,5",
        BILLS + "amount,vendor,invoice\n5,Cog,I3",
        BILLS + "Supplier,Invoice,Net\nCog,I3,5",
        "First name,Town\nKim,Hull\nBo,York\ntown,first_name\nEly,Al",
        "shop,2023,2024\nHull,4,5\nYork,9,7\nshop,2024,2023\nEly,1,2",
    ],
)
def test_a_second_header_that_moves_the_columns_is_not_offered_to_be_skipped(text):
    with pytest.raises(SetupError, match=r"line 4: .*another order.*header_row=4.*keep_rows=True") as refusal:
        cells(text)
    assert "skip_rows" not in str(refusal.value)
    assert cells(text, header_row=4) == text.split("\n")[-1].replace(",", "+")


def test_skipping_one_odd_row_does_not_pass_another():
    with pytest.raises(SetupError, match=r"line 5: .*totals.*skip_rows=\[2, -1\]"):
        cells("shop,sold\n,crates\nHull,4\nYork,9\nTotal,13\n", skip_rows=[2])


def test_the_options_work_on_the_command_line():
    Path("in.csv").write_text('shop,sold\n,crates\n"Hull,4\nTotal,4\n')
    assert read_argument("in.csv?skip_rows=2,-1&quote=none") == [{"shop": '"Hull', "sold": "4"}]
    assert len(read_argument("in.csv?keep_rows=true&quote=none")) == 3


@pytest.mark.parametrize(
    "options", [{"skip_rows": [9]}, {"skip_rows": [-9]}, {"skip_rows": 2}, {"keep_rows": [2]}, {"quote": "`"}]
)
def test_an_option_that_fits_nothing_is_refused(options):
    with pytest.raises(SetupError, match=next(iter(options))):
        cells(SALES, **options)


@pytest.mark.parametrize("end", ["", "\n", ",\n"])
def test_a_header_row_under_the_last_row_is_refused(end):
    with pytest.raises(SetupError, match="header_row is 4, but no row"):
        cells(SALES + end, header_row=4)
