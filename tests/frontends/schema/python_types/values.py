"""Random Python values. None knows a grammar: Pydantic decides which of them a type takes, and how they are written."""

import datetime as dt
import ipaddress
import uuid
import zoneinfo
from decimal import Decimal
from fractions import Fraction

ZONES = [None, dt.timezone.utc, *(dt.timezone(dt.timedelta(minutes=each)) for each in (-720, -300, 60, 330, 345, 840))]
NOON = dt.datetime(2024, 2, 29, 12, 0, 0, 500)


def one_of(*values):
    return lambda rng: rng.choice(values)


def either(*makers):
    return lambda rng: rng.choice(makers)(rng)


def lists(item, most=4):
    return lambda rng: [item(rng) for _ in range(rng.randint(0, most))]


def tuples(*items):
    return lambda rng: tuple(item(rng) for item in items)


def dicts(key, value):
    return lambda rng: dict(lists(tuples(key, value))(rng))


def records(**fields):
    """Each field is left out now and then."""
    return lambda rng: {name: field(rng) for name, field in fields.items() if rng.random() < 0.85}


def texts(letters=' aabAB1_é\n"\\İ€😀', most=6):
    return lambda rng: "".join(lists(one_of(*letters), most)(rng))


def integers(rng):
    return rng.randint(-(size := 10 ** rng.choice([0, 1, 1, 2, 3, 20])), size)


def short_floats(rng):
    return rng.randint(-400, 400) / rng.choice([1, 4, 10, 100])


def floats(rng):
    return rng.choice([short_floats(rng), rng.uniform(-1, 1) * 10.0 ** rng.randint(-20, 20)])


def decimals(rng):
    return Decimal(rng.randint(-(size := 10 ** rng.randint(0, 4)), size)).scaleb(rng.choice([0, -1, -2, -3, -9, 2]))


def plain_decimals(rng):
    return Decimal(str(rng.randint(-50, 50) / 4).removesuffix(".0"))


def fractions(rng):
    return Fraction(rng.randint(-40, 40), rng.randint(1, 30))


def complex_numbers(rng):
    return complex(floats(rng), floats(rng))


def octets(rng):
    return rng.randbytes(rng.randint(0, 7))


def durations(rng):
    size = 10 ** rng.choice([0, 6, 8, 10, 11, 12, 14, 15])
    return dt.timedelta(microseconds=rng.randint(-size, size) // (unit := rng.choice([1, 10**6, 900 * 10**6])) * unit)


def datetimes(zones=ZONES):
    """Most are near `NOON`, where the bounds are."""

    def make(rng):
        moment = (NOON + durations(rng)).replace(**rng.choice([{}, {"microsecond": 0}]))
        zone = rng.choice(zones)
        return moment if zone is None else moment.replace(tzinfo=dt.timezone.utc).astimezone(zone)

    return make


def far_datetimes(rng):
    return datetimes()(rng) + dt.timedelta(days=rng.choice([-40000, 40000]))


def far_dates(rng):
    return far_datetimes(rng).date()


def dates(rng):
    return datetimes()(rng).date()


def times(rng):
    return datetimes()(rng).timetz()


def uuids(rng):
    number = rng.getrandbits(128) & ~(0xF << 76 | 3 << 62)
    return uuid.UUID(int=number | rng.randint(1, 8) << 76 | 2 << 62)


def networks(rng):
    bits, kind = rng.choice([(32, ipaddress.IPv4Network), (128, ipaddress.IPv6Network)])
    number = sum(rng.choice([0, 0, 1, rng.getrandbits(16)]) << shift for shift in range(0, bits, 16))
    return kind((number, rng.choice([bits, rng.randint(0, bits)])), strict=False)


def interfaces(rng):
    return str(networks(rng))


def addresses(rng):
    return str(networks(rng).network_address)


def urls(*schemes, many_hosts=False):
    def host(rng):
        user = rng.choice(["", "", "ann@", "ann:p%40ss@"])
        name = rng.choice(["example.org", "Example.ORG.", "localhost", "a-1.b_2.io", "192.0.2.7", "[2001:db8::1]"])
        return user + name + rng.choice(["", "", ":80", ":65535"])

    def make(rng):
        hosts = ",".join(host(rng) for _ in range(rng.randint(1, 3) if many_hosts else 1))
        scheme = rng.choice(schemes)
        rest = rng.choice(["", "/", "/" + texts("ab1/.%é ~'[|?=&#", 12)(rng)])
        return f"{scheme}://{'' if scheme == 'file' else hosts}{rest}"

    return make


def emails(rng):
    return texts("abC1.+_é", 8)(rng) + "@" + rng.choice(["example.org", "Mail.Example.co.uk", "bücher.de", "a-1.io"])


def card_numbers(rng):
    return "".join(rng.choices("0123456789", k=rng.randint(12, 19)))


def time_zones(rng):
    return zoneinfo.ZoneInfo(rng.choice(["UTC", "Europe/Oslo", "America/Argentina/Salta"]))


booleans = one_of(True, False)
scalars = either(integers, floats, texts(), booleans, one_of(None))
anything = either(scalars, lists(scalars), dicts(texts(), lists(scalars)))
