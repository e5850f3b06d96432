"""Generates BLIF netlists, and reads waveforms back."""
import itertools
import random
import re


def full_adder(a, b, c, total, carry):
    return [f".names {a} {b} {c} {total}\n100 1\n010 1\n001 1\n111 1", f".names {a} {b} {c} {carry}\n00- 0\n0-0 0\n-00 0"]


def add(left, right, name):
    """Returns the gates of a ripple-carry adder, and its output nets."""
    gates = []
    carries = ["zero"] + [f"{name}c{bit}" for bit in range(len(left))]
    for bit, (a, b) in enumerate(zip(left, right)):
        gates += full_adder(a, b, carries[bit], f"{name}s{bit}", carries[bit + 1])
    return gates, [f"{name}s{bit}" for bit in range(len(left))] + carries[-1:]


def arithmetic(width):
    """A netlist with sum = a + b and product = a * b, its gates in random order."""
    a, b = ([f"{name}[{bit}]" for bit in range(width)] for name in "ab")
    gates, total = add(a, b, "sum")
    product, high = [], ["zero"] * width
    for row in range(width):
        gates += [f".names {a[bit]} {b[row]} p{row}_{bit}\n11 1" for bit in range(width)]
        more, nets = add(high, [f"p{row}_{bit}" for bit in range(width)], f"row{row}")
        gates, product, high = gates + more, product + nets[:1], nets[1:]
    outputs = {f"{name}[{bit}]": net for name, nets in (("sum", total), ("product", product + high)) for bit, net in enumerate(nets)}
    gates += [f".names {net} {port}\n1 1" for port, net in outputs.items()] + [".names zero"]
    random.Random(1).shuffle(gates)
    return "\n".join([".model arithmetic", ".inputs " + " \\\n".join(a + b), ".outputs " + " ".join(outputs), *gates, ".end\n"])


def counter(latch: str) -> str:
    """A two-bit counter q, whose latches have this type and control."""
    return (f".outputs q[0] q[1]\n.latch d0 q[0] {latch} 0\n.latch d1 q[1] {latch} 0\n"
            ".names q[0] d0\n0 1\n.names q[0] q[1] d1\n01 1\n10 1\n")


def storage_cells() -> list[tuple[str, dict[str, int]]]:
    """Every flip-flop and latch of Yosys: its type, the active level of each control, and as V its reset value."""
    families = {"DFF": "C CRV", "DFFE": "CE CRVE", "SDFF": "CRV", "SDFFE": "CRVE", "SDFFCE": "CRVE", "DFFSR": "CSR",
                "DFFSRE": "CSRE", "ALDFF": "CL", "ALDFFE": "CLE", "DLATCH": "E ERV", "DLATCHSR": "ESR", "SR": "SR"}
    cells = []
    for family, forms in families.items():
        for letters in forms.split():
            for levels in itertools.product((0, 1), repeat=len(letters)):
                suffix = "".join(("01" if letter == "V" else "NP")[level] for letter, level in zip(letters, levels))
                cells.append((f"$_{family}_{suffix}_", dict(zip(letters, levels))))
    return cells


def stored_after(cell: str, levels: dict[str, int], stored: int, inputs: dict[str, int]) -> int:
    """What one of these cells holds after a whole clock period with steady inputs."""
    active = {port for port in "RSLE" if port in levels and inputs[port] == levels[port]}
    enabled = "E" in active or ("C" in levels and "E" not in levels)
    if "R" in active and (enabled or "SDFFCE" not in cell):
        return levels.get("V", 0)
    if "S" in active:
        return 1
    if "L" in active:
        return inputs["AD"]
    return inputs["D"] if enabled else stored


def settled_buses(vcd, period, vectors):
    """The value of every bus at the end of each vector."""
    ports = {code: (bus, int(bit or 0)) for code, bus, bit in re.findall(r"\$var wire 1 (\S+) (\w+)(?:\[(\d+)\])? ", vcd)}
    values = {bus: 0 for bus, _ in ports.values()}
    found = []
    for line in vcd.split("$dumpvars")[1].split() + [f"#{period * vectors}"]:
        while line[0] == "#" and int(line[1:]) >= period * (len(found) + 1):
            found.append(dict(values))
        if line[0] in "01":
            bus, bit = ports[line[1:]]
            values[bus] = values[bus] & ~(1 << bit) | int(line[0]) << bit
    return found
