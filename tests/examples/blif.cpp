#include <circuit/blif.hpp>
#include <circuit/buses.hpp>

#include "support/harness.hpp"

namespace test {
namespace {

circuit::netlist parse_blif(const std::string& text) {
  std::istringstream in{text};
  return circuit::blif_reader{in, "test.blif"}.read();
}

TEST_CASE("BLIF is read as people save it", "[examples]") {
  const circuit::netlist design = parse_blif(
      "\xEF\xBB\xBF# a comment\r\n.MODEL m\r\n\r\n.inputs a \\\r\n\tb # more\r\n.outputs f\r\n.names n "
      "f\r\n0 1\r\n.names a b n\r\n1- 0\r\n-1\t0");
  REQUIRE(design.cells.size() == 4);
  CHECK(design.cells[design.inputs.at(1)].net == "b");
  const circuit::cover& nor = design.cells[1].function;
  CHECK((nor({0}) && !nor({1}) && !nor({2}) && !nor({3})));
}

TEST_CASE("a faulty netlist is refused by line and name", "[examples]") {
  const std::string head = ".inputs a\n.outputs f\n";
  CHECK_ERROR(parse_blif(head + ".names a x f\n11 1\n"), "line 3: the net x is undriven");
  CHECK_ERROR(parse_blif(head + ".names f\n.names a f\n"), "line 4: the net f is doubly driven: line 3");
  CHECK_ERROR(parse_blif(head + ".subckt adder a=a\n"), "line 3: the directive .subckt is not supported");
  CHECK_ERROR(parse_blif(head + ".names a f\n11 1\n"), "line 4: a row for f must be 1 of");
  CHECK_ERROR(parse_blif(head + ".names a f\n1 1\n0 0\n"), "give both 0 and 1");
  CHECK_ERROR(parse_blif(head + ".latch a f as a\n"), "the latch type as");
  CHECK_ERROR(parse_blif("My adder\n" + head), "line 1: 'My' is neither");
  CHECK_ERROR(parse_blif(""), "has no .outputs");
}

TEST_CASE("buses are set as numbers", "[examples]") {
  const circuit::netlist design = parse_blif(".inputs a[0] a[1] a[2] a[3] c\n.outputs c\n");
  const auto bits = [&](const std::string& setting) {
    std::string text;
    for (const auto& [net, level] : circuit::parse_settings(design, {setting})) text += level ? '1' : '0';
    return text;
  };
  CHECK(bits("a=0xC") == "0011");
  CHECK(bits("a=010") == "0101");
  CHECK(bits("a[2]=1") == "1");
  CHECK_ERROR(bits("a=16"), "does not fit the 4 bits of a");
  CHECK_ERROR(bits("b=1"), "there is no input b");
  CHECK_ERROR(bits("a=-1"), "'-1' is not a decimal");
}

}  // namespace
}  // namespace test
