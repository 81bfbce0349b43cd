"""The `message` event, through the line protocol. The demo airport is XWRN."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.protocol_client import encode_requests
from support.tower_factory import make_departure, make_tower

from holdshort import controls
from holdshort.messages import split_messages
from holdshort.protocol.dispatcher import RequestDispatcher


def parse_time(text):
    """Parse DDHHMM in March 2026."""
    return datetime(2026, 3, int(text[:2]), int(text[2:4]), int(text[4:]), tzinfo=UTC)


def build_flight_plan(eobt="0900", other_information="DOF/260302"):
    route = f"-XWRN{eobt}\n-N0450F350 DCT ABC UL9\n-EGLL0130 EGKK"
    return f"(FPL-ABC1-IS\n-A320/M-SDE2E3FGIRWY/LB1\n{route}\n-{other_information})"


def build_slot_message(title, fields="", eobt="0900"):
    return (
        f"-TITLE {title}\n-ARCID ABC1\n-IFPLID AA12345678\n-ADEP XWRN\n-ADES EGLL\n-EOBD 260302\n-EOBT {eobt}\n{fields}"
    )


class MessageSender:
    def __init__(self):
        self.tower = make_tower()
        self._dispatcher = RequestDispatcher(self.tower)

    def get_response(self, text, time="020800"):
        self.now = parse_time(time)
        line = encode_requests([{"event": "message", "time": self.now, "text": text}]).encode()
        return json.loads(self._dispatcher.handle_line(line))

    def send_message(self, text, time="020800"):
        """Apply `text` and return the only flight."""
        response = self.get_response(text, time)
        assert response["ok"], response
        (flight,) = self.tower.movements()
        return flight

    def get_row(self):
        return self.tower.board(self.now).rows[0]


@pytest.fixture
def sender():
    return MessageSender()


@pytest.mark.parametrize(
    "template",
    [
        "{}",
        "ZCZC LPA183 020759\r\r\nFF XWRNZTZX EGLLZPZX\r\r\n020759 EUCHZMFP\r\r\n{}\r\r\n\n\n\n\nNNNN",
        "\x01LPA183 020759\r\nFF XWRNZTZX\r\n020759 EUCHZMFP\r\n\x02{}\r\n\x0b\x03",
        "FF XWRNZTZX 020759 EUCHZMFP {}",
    ],
    ids=["bare", "ITA-2", "IA-5", "one line"],
)
def test_each_format_is_read_with_or_without_a_header(sender, template):
    plan = build_flight_plan(other_information="PBN/A1B1 DOF/260302 REG/9VSHA RMK/TCAS (V7) NON-STANDARD")
    flight = sender.send_message(template.format(plan))
    assert (flight.callsign, flight.type, flight.wake, flight.registration) == ("ABC1", "A320", "M", "9VSHA")
    assert (flight.destination, flight.sobt, flight.is_arrival) == ("EGLL", parse_time("020900"), False)
    slot_fields = "-CTOT 0930\n-REGUL EGLLA02\n-TTO -PTID ABC -TO 1000 -FL F350\n-TAXITIME 0015"
    assert sender.send_message(template.format(build_slot_message("SAM", slot_fields))).ctot == parse_time("020930")
    sender.send_message(template.format("SAXX31 XWRN 020750\nMETAR XWRN 020750Z 07012KT 0300 FG\n03/03 Q1013="))
    assert sender.tower.board(sender.now).weather.condition == "fog"


@pytest.mark.parametrize(
    ("eobt", "other_information", "time", "expected_sobt"),
    [
        ("0030", "0", "022330", "030030"),
        ("2350", "0", "030010", "022350"),
        ("0300", "0", "020800", "030300"),
        ("0900", "DOF/260305", "020800", "050900"),
    ],
)
def test_day_of_flight_is_the_dof_or_the_next_occurrence(sender, eobt, other_information, time, expected_sobt):
    assert sender.send_message(build_flight_plan(eobt, other_information), time).sobt == parse_time(expected_sobt)


@pytest.mark.parametrize(
    ("text", "time", "field", "expected_time"),
    [
        ("(DLA-ABC1-XWRN2350-EGLL-DOF/260302)", "022300", "tobt", "022350"),
        ("(DLA-ABC1-XWRN0030-EGLL-DOF/260302)", "022300", "tobt", "030030"),
        ("(DLA-ABC1-XWRN0030-EGLL-DOF/260302)", "021000", "tobt", "030030"),
        ("(DLA-ABC1-XWRN0030-EGLL-DOF/260303)", "022300", "tobt", "030030"),
        ("(DLA-ABC1-XWRN0030-EGLL-0)", "030005", "tobt", "030030"),
        ("(DLA-ABC1-XWRN0030-EGLL)", "022300", "tobt", "030030"),
        ("(CHG-ABC1-XWRN2330-EGLL-DOF/260302-13/XWRN0045-18/DOF/260303)", "022300", "tobt", "030045"),
        ("(CHG-ABC1-XWRN2330-EGLL-0-13/XWRN0045)", "022300", "tobt", "030045"),
        ("(CHG-ABC1-XWRN2330-EGLL-0-13/XWRN2310)", "022200", "tobt", "022310"),
        ("(DEP-ABC1/A0254-XWRN2358-EGLL-DOF/260302)", "030002", "atot", "022358"),
        ("(DEP-ABC1-XWRN0004-EGLL-DOF/260302)", "030005", "atot", "030004"),
        (build_slot_message("SAM", "-CTOT 0010", "2330"), "022130", "ctot", "030010"),
        (build_slot_message("SRM", "-NEWCTOT 2355", "2330"), "022130", "ctot", "022355"),
    ],
)
def test_times_around_midnight_update_the_same_flight(sender, text, time, field, expected_time):
    sender.send_message(build_flight_plan("2330"))
    flight = sender.send_message(text, time)
    assert (getattr(flight, field), flight.sobt) == (parse_time(expected_time), parse_time("022330"))


def test_undated_message_finds_the_flight_plan_for_the_next_day(sender):
    sender.send_message(build_flight_plan("0300", "0"))
    assert sender.send_message("(CNL-ABC1-XWRN0300-EGLL-0)", "020801").cancelled


def test_message_changes_only_the_flight_of_its_own_day(sender):
    texts = [build_flight_plan(other_information=f"DOF/26030{day}") for day in (2, 3)]
    for text in (*texts, "(DLA-ABC1-XWRN2200-EGLL-DOF/260302)", "(CNL-ABC1-XWRN0900-EGLL-DOF/260303)"):
        assert sender.get_response(text)["ok"]
    assert [(flight.tobt, flight.cancelled) for flight in sender.tower.movements()] == [
        (parse_time("022200"), None),
        (None, True),
    ]


def test_flight_plan_retains_the_schedule_and_identifier_of_a_listed_flight(sender):
    sender.tower.update(make_departure("ABC1", flight_id="host 7", sobt=parse_time("020840")), parse_time("020700"))
    flight = sender.send_message(build_flight_plan())
    assert (flight.flight_id, flight.stand) == ("host 7", "11")
    assert (flight.sobt, flight.tobt) == (parse_time("020840"), parse_time("020900"))


def test_flight_from_messages_is_matched_by_a_later_list_with_identifiers(sender):
    sender.send_message(build_flight_plan())
    sender.send_message(build_slot_message("SAM", "-CTOT 0930"))
    sender.tower.import_flights([make_departure("ABC1", flight_id="7", sobt=parse_time("020900"))], sender.now)
    assert [(flight.flight_id, flight.ctot) for flight in sender.tower.movements()] == [("7", parse_time("020930"))]


def test_flight_can_be_amended_cancelled_and_refiled(sender):
    sender.send_message(build_flight_plan())
    flight = sender.send_message("(CHG-ABC1-XWRN0900-EGLL-DOF/260302-9/B789/H-16/LFPG0100-18/REG/GZBKA DOF/260302)")
    assert (flight.type, flight.wake, flight.destination, flight.registration) == ("B789", "H", "LFPG", "GZBKA")
    assert flight.tobt is None
    assert sender.send_message("(CNL-ABC1-XWRN0900-LFPG-DOF/260302)", "020801").cancelled
    sender.send_message(build_flight_plan("0920"), "020802")
    assert sender.get_row().planned.tsat == parse_time("020920")


def test_resent_message_does_not_revert_a_later_one(sender):
    delays = [f"FF XWRNZTZX\n0208{minute} EGLLZPZX\n(DLA-ABC1-XWRN09{minute}-EGLL-0)" for minute in (10, 20)]
    sender.send_message(build_flight_plan())
    sender.send_message(delays[0], "020811")
    sender.send_message(delays[1], "020821")
    assert sender.send_message(delays[0], "020830").tobt == parse_time("020920")


@pytest.mark.parametrize("release", [build_slot_message("DES"), build_slot_message("SAM", "-CTOT 0950")])
def test_suspension_withholds_the_tsat_until_release(sender, release):
    sender.send_message(build_slot_message("SAM", "-CTOT 0930"))
    assert sender.send_message(build_slot_message("FLS", "-COMMENT NOT REPORTED AS AIRBORNE"), "020801").ctot is None
    assert sender.get_row().planned.tsat is None
    sender.send_message(release, "020802")
    assert sender.get_row().planned.tsat is not None


def test_slot_messages_retain_a_controllers_not_ready(sender):
    sender.send_message(build_flight_plan())
    sender.tower.update(controls.NotReady("ABC1"), sender.now, typed=True)
    for minute, (title, fields) in enumerate((("FLS", ""), ("DES", ""), ("SAM", "-CTOT 0930"), ("SLC", ""))):
        flight = sender.send_message(build_slot_message(title, fields), f"02081{minute}")
    assert (flight.ctot, sender.get_row().stage) == (None, "not ready")


@pytest.mark.parametrize("arrival", ["(ARR-IN1-EGLL-XWRN2358)", "(ARR-IN1-EGLL2200-LFPG-XWRN2358)"])
def test_inbound_flight_plan_and_arrival_are_one_arrival(sender, arrival):
    flight = sender.send_message("(FPL-IN1-IS-B738/M-S/C-EGLL2200-N0450F350 DCT-XWRN0215-DOF/260302)")
    assert (flight.is_arrival, flight.origin, flight.sibt) == (True, "EGLL", parse_time("030015"))
    assert sender.send_message(arrival, "030002").aldt == parse_time("022358")


@pytest.mark.parametrize(
    ("eobt", "elapsed_time", "expected_sibt"),
    [("2200", "1230", "021030"), ("0300", "0430", "020730"), ("0300", "0130", "030430"), ("1100", "1840", "030540")],
)
def test_inbound_flight_plan_without_dof_can_be_airborne(sender, eobt, elapsed_time, expected_sibt):
    flight = sender.send_message(f"(FPL-IN1-IS-A359/H-S/C-WSSS{eobt}-N0490F350 DCT-XWRN{elapsed_time}-0)")
    assert flight.sibt == parse_time(expected_sibt)
    amendment = f"(CHG-IN1-WSSS{eobt}-XWRN-0-9/B789/H-16/XWRN{elapsed_time})"
    assert sender.send_message(amendment, "020801").type == "B789"


@pytest.mark.parametrize(
    ("text", "expected_code", "expected_message"),
    [
        (build_flight_plan().replace("XWRN", "LFPG"), "wrong_airport", "from LFPG to EGLL"),
        (build_slot_message("SLC").replace("XWRN", "LFPG"), "wrong_airport", "another airport than XWRN"),
        ("(ARR-ABC1-XWRN-EGLL0755)", "wrong_airport", "another airport"),
        ("METAR LFPG 020800Z 07012KT 9999 03/03 Q1013", "wrong_airport", "LFPG"),
        ("(CNL-NONE1-XWRN0900-EGLL-0)", "unknown_flight", "NONE1"),
        ("TAF XWRN 020500Z 0206/0312 07012KT 9999", "invalid_input", "TAF"),
        ("METAR XWRN 020800Z NIL=", "invalid_input", "no observation"),
        (build_flight_plan()[:-5], "invalid_input", "truncated"),
        (build_flight_plan("2560"), "invalid_input", "field 13"),
        (build_flight_plan(other_information="DOF/260231"), "invalid_input", "DOF"),
        ("(FPL-ABC1-IS-XWRN0900-EGLL0130)", "invalid_input", "must have the fields"),
        ("(CHG-ABC1-XWRN0900-EGLL-0)", "invalid_input", "no amendment"),
        ("(RQP-ABC1-XWRN-EGLL-0)", "invalid_input", "RQP messages are not supported"),
        (build_slot_message("SRM", "-CTOT 0930"), "invalid_input", "no -NEWCTOT"),
        (build_flight_plan() * 2, "invalid_input", "one message; got 2"),
        ("good morning", "invalid_input", "is not an ATS message"),
    ],
)
def test_invalid_message_gets_a_clear_error_and_changes_nothing(sender, text, expected_code, expected_message):
    sender.send_message(build_flight_plan())
    revision, response = sender.tower.revision, sender.get_response(text)
    assert (response["code"], sender.tower.revision) == (expected_code, revision)
    assert expected_message in response["error"]


def test_file_is_split_into_messages_with_their_own_filing_times():
    text = (
        f"ZCZC A1\nFF XWRNZTZX\n020701 EGLLZPZX\n{build_flight_plan()}\nNNNN\nZCZC A2\nGG XWRNZTZX\nNOTAM TEXT\nNNNN\n"
        f"{build_slot_message('SLC')}FF XWRNZTZX\n020702 EUCHZMTA\n{build_slot_message('DES')}"
        "XWRN 020750Z 07012KT 9999\nXWRN 020820Z 07015KT 9999\n"
    )
    bodies = split_messages(text)
    assert [body.format for body in bodies] == ["ats", None, "adexp", "adexp", "metar", "metar"]
    assert [body.filing_time for body in bodies] == ["020701", None, None, "020702", None, None]
    assert bodies[2].text.endswith("-EOBT 0900")


VALID_TEXTS = [
    f"FF XWRNZTZX\n020759 EUCHZMFP\n{build_flight_plan()}",
    "(CHG-ABC1-XWRN0900-EGLL-DOF/260302-13/XWRN0945-9/B789/H)",
    "(ARR-IN1-EGLL-XWRN0758)",
    build_slot_message("SAM", "-CTOT 0930"),
    "METAR XWRN 020750Z 07012KT 0300 FG 03/03 Q1013",
]


@given(st.integers(0, 120), st.integers(0, 9), st.text("()-/ \n09AZé", max_size=5))
def test_corrupted_message_causes_no_internal_error(start, length, insertion):
    sender = MessageSender()
    for text in VALID_TEXTS:
        assert sender.get_response(text[:start] + insertion + text[start + length :]).get("code") != "internal_error"
