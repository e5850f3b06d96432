"""Generates BLIF netlists, and reads waveforms back."""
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
