import codecs
import dataclasses
import gzip
import math
import random
import re

import pytest

from foretick.link import Link, Pipe


def play(link, times_ms, direction="up", start=0.0):
    """The delay in ms of a packet sent at each time, or None where it is lost."""
    pipe = Pipe(link, direction, random.Random(1), start)
    for time in times_ms:
        pipe.put(time, 50, start + time / 1000)
    delays = {time: round((at - start) * 1000 - time, 3) for at, time in pipe.take(math.inf)}
    return [delays.get(time) for time in times_ms]


def rtts(link, count, interval_ms=1000):
    """The round trip in the middle of each interval."""
    halves = play(link, [(n + 0.5) * interval_ms for n in range(count)])
    return [half and half * 2 for half in halves]


@pytest.fixture
def load(tmp_path):
    def load(content, name="trace.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Link.from_file(tmp_path / name, **options)

    return load


CSV = "t_ms,up_ms,down_ms\n0,10.5,20\n1000,,21\n2000,1200,\n"

LINUX = """\
PING example.org (192.0.2.7) 56(84) bytes of data.
64 bytes from 192.0.2.7: icmp_seq=2 ttl=57 time=21.0 ms
64 bytes from 192.0.2.7: icmp_seq=2 ttl=57 time=99.0 ms (DUP!)
no answer yet for icmp_seq=3
From 192.0.2.1 icmp_seq=4 Destination Host Unreachable
64 bytes from 192.0.2.7: icmp_seq=5 ttl=57 time=30 ms
64 bytes from 192.0.2.7: icmp_seq=3 ttl=57 time=2400 ms
^C
--- example.org ping statistics ---
6 packets transmitted, 3 received, +1 duplicates, +1 errors, 50% packet loss, time 5000ms
rtt min/avg/max/mdev = 21.000/637.500/2400.000/1018.025 ms, pipe 3
"""

MACOS = """\
PING example.org (192.0.2.7): 56 data bytes
64 bytes from 192.0.2.7: icmp_seq=0 ttl=57 time=21.250 ms
Request timeout for icmp_seq 1
ping: sendto: No route to host
Request timeout for icmp_seq 2
64 bytes from 192.0.2.7: icmp_seq=2 ttl=57 time=1030.000 ms

--- example.org ping statistics ---
4 packets transmitted, 2 packets received, 50.0% packet loss
round-trip min/avg/max/stddev = 21.250/525.625/1030.000/504.375 ms
"""

WINDOWS = """\
C:\\>ping -t example.org

Pinging example.org [192.0.2.7] with 32 bytes of data:
Request timed out.
Reply from 192.0.2.7: bytes=32 time=21ms TTL=57
Reply from 192.0.2.1: Destination host unreachable.
Reply from 192.0.2.7: bytes=32 time<1ms TTL=57
General failure.

Ping statistics for 192.0.2.7:
    Packets: Sent = 5, Received = 3, Lost = 2 (40% loss),
Approximate round trip times in milli-seconds:
    Minimum = 0ms, Maximum = 21ms, Average = 10ms
Control-C
^C
C:\\>
"""

MAHIMAHI = "0\n10\n10\n400\n1000\n"


def test_a_row_holds_until_the_next_and_the_trace_loops(load):
    link = load(CSV)
    times = [0, 999, 1000, 2999, 3000, 4000]
    assert play(link, times) == [10.5, 10.5, None, 1200, 10.5, None]
    assert play(link, times, "down") == [20, 20, 21, None, 20, 21]


def test_a_trace_starts_when_it_is_put_on_a_pipe(load):
    link = load(CSV)
    assert play(link, [0, 1000], start=77.7) == [10.5, None]
    pipe = Pipe(Link(), "down", random.Random(1), 0.0)
    pipe.change(link, 2.0)
    pipe.put("first row", 1, 2.0)
    assert pipe.next_arrival == pytest.approx(2.02)


def test_other_settings_add_to_a_trace(load):
    link = load(CSV, base_rtt_ms=50)
    assert play(link, [0]) == [35.5]
    assert play(dataclasses.replace(link, rtt_ms=100), [0]) == [60.5]
    with pytest.raises(ValueError, match="base_rtt_ms"):
        load(CSV, base_rtt_ms=-1)


@pytest.mark.parametrize("content", [CSV, LINUX, MACOS, WINDOWS, MAHIMAHI], ids=range(5))
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("utf-16-be"),
        lambda text: f"Café Wi-Fi, 3 May\n\n{text}".encode("cp1252"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.rstrip(),
        lambda text: f"```\n{text}```\n",
        lambda text: "".join(f"\x1b[32m{line}\x1b[0m\n" for line in text.splitlines()),
    ],
)
def test_how_a_file_was_saved_does_not_matter(load, content, save):
    assert load(save(content)) == load(content)


@pytest.mark.parametrize(
    "content",
    [
        "sep=;\nt_ms;up_ms;down_ms\n0;10,5;20\n1000;;21\n;;\n2000;1200;\n",
        "t_ms;up_ms;down_ms\n0;10,5;20\n1.000;;21\n2.000;1.200,0;\n",
        "t_ms;up_ms;down_ms\n0;10,5;20\n1\u202f000;;21\n2 000;1\xa0200;\n",
        "t_ms\tup_ms\tdown_ms\n0\t10.5\t20\n1000\t\t21\n2000\t1200\t\n",
        '"t_ms","up_ms","down_ms"\n"0","10,5","20"\n"1000","","21"\n"2000","1200",""\n',
        't_ms,up_ms,down_ms\n0,10.5,20\n"1,000",,21\n"2,000","1,200",\n',
        'Down (ms),note,T_MS, up ms\n20,"a, b",5000,10.5\n21,,6000,NA\nNaN,,7000,1200\n',
        ",t_ms,up_ms,down_ms\n0,0,10.5,20\n1,1000,,21\n2,2000,1200,,\n",
        "t_ms,up_ms,down_ms\nms,ms,ms\n0 ms,10.5 ms,20ms\n1000,,21\n2000,1200,\n",
        "# t_ms up_ms down_ms\n0 1.05e+01 20\n1e3  nan 21\n# tunnel\n2e3 1200 nan\n",
    ],
)
def test_a_spreadsheet_may_write_the_table_its_own_way(load, content):
    assert load(content) == load(CSV)


def test_linux_ping_counts_first_replies_and_losses_at_both_ends(load):
    assert rtts(load(LINUX), 8) == [None, 21, 2400, None, 30, None, None, 21]


def test_macos_ping(load):
    assert rtts(load(MACOS), 5) == [21.25, None, 1030, None, 21.25]


def test_windows_ping(load):
    assert rtts(load(WINDOWS), 7) == [None, 21, None, 0.5, None, None, 21]


def test_the_interval_comes_from_the_summary_or_the_command(load):
    assert rtts(load(LINUX.replace("5000ms", "1000ms")), 6, 200) == rtts(load(LINUX), 6)
    assert rtts(load(f"% ping -i 0.1 example.org\n{MACOS}"), 4, 100) == rtts(load(MACOS), 4)


@pytest.mark.parametrize(
    "stamps",
    [
        ("[1700000000.020000]", "[1700000000.340000]", "[1700000000.400000]"),
        ("23:59:59.920000", "00:00:00.240000", "00:00:00.300000"),
    ],
)
def test_timestamps_give_the_time_of_the_reply_not_of_the_request(load, stamps):
    link = load(
        f"{stamps[0]} 64 bytes from ::1: icmp_seq=1 ttl=64 time=20.0 ms\n"
        f"{stamps[1]} 64 bytes from ::1: icmp_seq=4 ttl=64 time=40.0 ms\n"
        f"{stamps[2]} 64 bytes from ::1: icmp_seq=2 ttl=64 time=300 ms\n"
    )
    assert play(link, [99, 101, 199, 201, 299, 301, 401]) == [10, 150, 150, None, None, 20, 10]


PREFIXES = [
    "2024-03-05 10:00:{:02} ",
    "2024-03-05T10:00:{:02}+01:00 ",
    "Mar  5 10:00:{:02} box7 ping[4312]: ",
    "Tue Mar  5 10:00:{:02} UTC 2024: ",
    "3/5/2024 1:00:{:02} PM - ",
    "10:00:{:02} 2024. 03. 05. ",
    "[05.03.2024 10:00:{:02}] ",
    "17096328{:02} ",
    "probe-1  | ",
    "{:6}\t",
    "> ",
]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize(
    "content", [LINUX, f"% ping -i 1 example.org\n{MACOS}", WINDOWS], ids=range(3)
)
def test_what_a_logger_puts_before_each_line_does_not_matter(load, content, prefix):
    lines = content.splitlines(keepends=True)
    assert load("".join(prefix.format(n) + line for n, line in enumerate(lines))) == load(content)


def logged(stamp):
    """A hundred replies at five a second, with no summary, each after `stamp(seconds)`."""
    reply = "64 bytes from 2001:10:20:30::1: icmp_seq={} ttl=57 time={} ms\n"
    rtts_ms = {n: 20 + n * 7 % 11 for n in range(1, 101)}
    return "".join(f"{stamp(n / 5 + ms / 1000)} {reply.format(n, ms)}" for n, ms in rtts_ms.items())


@pytest.mark.parametrize(
    "stamp",
    [
        lambda s: f"2024-03-05T10:00:{s:06.3f}Z",
        lambda s: f"2024-03-05 10:00:{s:06.3f}".replace(".", ","),
        lambda s: f"{1709632800000 + s * 1000:.0f}",
        lambda s: f"Mar 05 10:00:{int(s):02}",
        lambda s: f"12:59:{50 + int(s)} PM" if s < 10 else f"1:00:{int(s) - 10:02} PM",
        lambda s: f"10:00:{int(s) + s % 1 / 1000:09.6f}",  # a buffer is emptied once a second
    ],
)
def test_a_logger_s_timestamps_give_the_interval(load, stamp):
    lost = rtts(load(re.sub(r".*icmp_seq=50 .*", "", logged(stamp))), 200, 100).index(None)
    assert lost * 100 == pytest.approx(9800, rel=0.05)


@pytest.mark.parametrize("stamp", [lambda s: f"00:00:{0.2 + s % 0.2:09.6f}", lambda s: "00:00:00"])
def test_times_since_the_line_before_are_not_taken_for_a_clock(load, stamp):
    with pytest.raises(ValueError, match="do not show how far apart"):
        load(logged(stamp))


@pytest.mark.parametrize(
    "summary",
    [
        "4 Pakete übertragen, 2 empfangen, +1 Fehler, 50% Paketverlust, Zeit 600ms",
        "已发送 4 个包， 已接收 2 个包, 50% 包丢失, 耗时 600 毫秒",  # noqa: RUF001
        "4 paket iletildi, 2 alındı, %50 paket kaybı, süre 600ms",  # noqa: RUF001
        "4 packets transmitted, 2 packets received, 1 duplicates, 50% packet loss, time 600ms",
    ],
)
def test_summary_in_other_dialects(load, summary):
    reply = "64 bytes from fe80::12:34%eth0: icmp_seq={} ttl=64 time=20 ms\n"
    log = f"PING fe80::12:34%eth0 56 data bytes\n{reply.format(1)}{reply.format(3)}"
    log += f"2/3 packets, 33% loss\n--- fe80::12:34%eth0 ping statistics ---\n{summary}\n"
    assert rtts(load(log), 5, 200) == [20, None, 20, None, 20]


def test_sequence_numbers_wrap(load):
    replies = [(65534, 10), (0, 30), (65535, 20), (2, 50)]
    log = "".join(f"64 bytes from ::1: icmp_seq={n} ttl=64 time={ms} ms\n" for n, ms in replies)
    assert rtts(load(log), 6) == [10, 20, 30, None, 50, 10]


@pytest.mark.parametrize("cut", ["icmp_s", "icmp_seq=1", "icmp_seq=13 t", "icmp_seq=13 ttl=6 t=4"])
def test_a_last_line_that_was_cut_off_is_left_out(load, cut):
    whole = "64 bytes from ::1: icmp_seq=12 ttl=64 time=40 ms\n"
    assert load(f"{whole}64 bytes from ::1: {cut}") == load(whole)


@pytest.mark.parametrize(
    "reply",
    [
        "64 Bytes von 192.0.2.7: icmp_seq={} ttl=57 Zeit=12,5 ms",
        "64 octets de 192.0.2.7\xa0: icmp_seq={} ttl=57 temps=12.5\xa0ms",
        "64 字节 来自 192.0.2.7: icmp_seq={} ttl=57 时间=12.5 毫秒",
        "64 bytes from 192.0.2.7: seq={} ttl=57 time=12.500 ms",
        "16 bytes from 2001:db8::7, icmp_seq={} hlim=57 time=12.500 ms",
    ],
)
def test_unix_ping_in_other_dialects(load, reply):
    assert rtts(load(f"{reply.format(1)}\n{reply.format(3)}\n"), 3) == [12.5, None, 12.5]


@pytest.mark.parametrize(
    ("code_page", "reply", "timeout"),
    [
        ("cp437", "Reply from 2001:db8::7: time=12ms ", "PING: transmit failed. General failure."),
        ("cp850", "Antwort von 192.0.2.7: Bytes=32 Zeit=12ms TTL=57", "Zeitüberschreitung."),
        ("cp850", "Réponse de 192.0.2.7\xa0: octets=32 temps=12 ms TTL=57", "Délai dépassé à."),
        ("cp866", "Ответ от 192.0.2.7: число байт=32 время=12мс TTL=57", "Превышен интервал."),  # noqa: RUF001
        ("gbk", "来自 192.0.2.7 的回复: 字节=32 时间=12ms TTL=57", "请求超时。"),
        ("cp932", "192.0.2.7 からの応答: バイト数 =32 時間 =12ms TTL=57", "タイムアウト。"),
    ],
)
def test_windows_ping_in_other_languages(load, code_page, reply, timeout):
    log = f"Ping 192.0.2.7 32:\n{reply}\n{timeout}\n{reply}\n\nPing:\n  P: a = 3, b = 2, c = 1\n"
    for encoding in (code_page, "utf-8", "utf-16"):
        assert rtts(load(log.encode(encoding)), 5) == [12, None, 12, 12, None]


def test_a_mahimahi_packet_waits_for_the_next_delivery(load):
    link = load(MAHIMAHI)
    times = [0, 4, 10, 11, 999, 1004]
    assert play(link, times) == play(link, times, "down") == [0, 6, 0, 389, 1, 6]


def test_either_of_a_mahimahi_pair_finds_its_twin(load):
    load("100\n", "drive.up")
    for link in (load("30\n", "drive.down"), load("100\n", "drive.up")):
        assert play(link, [10]) + play(link, [10], "down") == [90, 20]


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("", 1, "empty"),
        (gzip.compress(CSV.encode(), mtime=0), 1, "not plain text"),
        ("time,rtt\n0,20\n", 1, "t_ms, up_ms and down_ms"),
        ("t_ms,up_ms\n0,20\n", 1, "one down_ms column"),
        ("t_ms,up_ms,up_ms,down_ms\n0,1,2,3\n", 1, "one up_ms column"),
        ("t_ms,up_ms,down_ms\n", 1, "no rows"),
        (CSV + "3000,10,5,20,5\n", 5, "has 5"),
        (CSV + "3000,10\n", 5, "has 2"),
        (CSV + "\n3000,fast,1\n", 6, "up_ms is 'fast'"),
        (CSV + "3000,1,1e999\n", 5, "down_ms is '1e999'"),
        (CSV + '3000,"1,5",1\n', 5, "not a number such as 12.5"),
        (CSV + "3000,-1,1\n", 5, "leave it empty"),
        (CSV + ",1,1\n", 5, "t_ms has no value"),
        (CSV + "#VALUE!,1,1\n", 5, "t_ms is '#VALUE!'"),
        (CSV + "3 s,1,1\n", 5, "t_ms is '3 s'"),
        ("t_ms,up_ms,down_ms\n0,1,\n5,1,\n", 1, "empty in every row"),
        (CSV + "1500,1,1\n", 5, "goes back"),
        ("t_ms,up_ms,down_ms\n1.7E+12,1,1\n1.7E+12,2,2\n", 3, "same in every row"),
        ("t_ms;up_ms;down_ms\n0;1;1\n1.500;1;1\n", 3, "decimal or thousands"),
        (LINUX + LINUX, 12, "second ping"),
        (LINUX.replace(" (DUP!)", ""), 3, "answered on line 2"),
        (LINUX.replace(" time=30 ms", ""), 6, "no time"),
        (LINUX.replace("3 received", "5 received"), 10, "counted 5 replies"),
        (LINUX.replace("3 received", "2 received"), 10, "counted 2 replies"),
        (LINUX.replace("6 packets", "4 packets"), 10, "the lines number 5"),
        (LINUX.replace("6 packets", "2024 packets"), 10, "not the 50% loss"),
        (LINUX.partition("\n")[2].replace("3 received", "6 received"), 9, "counted 0 losses"),
        (LINUX.replace("64 bytes", "seq=9 64 bytes"), 2, "two sequence numbers"),
        (LINUX.replace("6 p", "6000000000 p").replace("50%", "100%"), 11, "imply 6000000000"),
        ("Request timeout for icmp_seq 0\nRequest timeout for icmp_seq 1\n", 2, "no reply"),
        (WINDOWS + WINDOWS, 19, "second ping"),
        (WINDOWS.replace("General failure.", "moved to the kitchen"), 8, "neither"),
        (WINDOWS.replace("General failure.", "Moved.\nThe kitchen."), 12, "counted 5 requests"),
        (WINDOWS.replace("3, Lost = 2", "5, Lost = 0"), 11, "counted 5 replies"),
        (WINDOWS.replace("3, Lost = 2", "1, Lost = 4"), 11, "counted 1 replies"),
        (WINDOWS.replace("Lost = 2", "Lost = 0"), 11, "not the 5 that were sent"),
        ("20\n31\n19\n", 3, "19 follows 31"),
        ("20\n31.5\n", 2, "whole number"),
        ("0\n0\n", 2, "after 0 ms"),
    ],
)
def test_what_cannot_be_read_names_the_file_the_line_and_the_cause(load, content, line, cause):
    with pytest.raises(ValueError, match=rf"trace\.txt, line {line}: .*{re.escape(cause)}"):
        load(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"absent\.csv: No such file"):
        Link.from_file(tmp_path / "absent.csv")
