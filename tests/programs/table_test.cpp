#include "mgl-programs/formats/table.hpp"

#include <gmock/gmock.h>

#include "mgl-programs/formats/csv.hpp"
#include "tests/support/scratch.hpp"

namespace app {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class Tables : public testing::Test {
 protected:
  Table read(const std::string& text, const TableOptions& options = {}) const {
    return read_table(scratch_.write("table.csv", text), options);
  }

  std::string refusal_of(const std::string& text, const TableOptions& options = {}) const {
    try {
      return "it was read as " + testing::PrintToString(read(text, options).values);
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  }

  vcl::test::Scratch scratch_;
};

std::string utf16(const std::string& ascii, bool big_endian) {
  std::string wide = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char letter : ascii)
    wide += big_endian ? std::string{0, letter} : std::string{letter, 0};
  return wide;
}

TEST_F(Tables, ReadAlikeHoweverTheyWereSaved) {
  for (const std::string& text : {
           "x,y\n1.5,-2\n1250,0.25\n"s,
           "\xEF\xBB\xBFx,y\r\n1.5,-2\r\n1250,0.25"s,
           "x,y\r1.5,-2\r1250,0.25\r"s,
           utf16("x\ty\r\n1.5\t-2\r\n1250\t0.25\r\n", false),
           utf16("x,y\n1.5,-2\n1250,0.25\n", true),
           "x;y\n1,5;-2\n1.250;0,25\n"s,
           "sep=;\nx;y\n1.5;-2\n1'250;.25\n"s,
           "x|y\n+1.5|\u22122\n1.25E+03|25e-2\n"s,
           "\"x\",\"y\"\n\"1,5\",\"-2\"\n\"1\u00A0250\",\"0,25\"\n"s,
           "x,y\n1.5,-2\n\"1,250.00\",0.25\n"s,
           "\n x , y \n\n 1.5 ,\t-2\u00A0\n,\n  \n1250, 0.25,,\n\n"s,
           "#  x   y\n  1.5  -2\n 1250  0.25\n"s,
           "# x,y\n1.5,-2\n# 3,4\n1250,0.25\n"s,
           "Survey of 2024,\nMade by,me\n,\nx,y\n(m),(m)\n1.5,-2\nx,y\n1250,0.25\nSource: us\n"s,
           ",x,y\n0,1.5,-2\n1,1250,0.25\n"s,
           "\"x\" \"y\"\n\"1\" 1.5 -2\n\"2\" 1250 0.25\n"s,
           "who,x,y\na,1.5,-2\nb,1250,0.25\nAverage,625.75,-0.875\nSource: us\n"s,
           "x,name,y,note\n1.5,\"a, \"\"b\"\"\r\nc\",-2\n1250,12\" pipe; long,0.25,fine\n"s,
           "who,x,y\ncaf\xE9,1.5,-2\n#2,1250,0.25\nTotal,1251.5,-1.75\n"s,
       }) {
    SCOPED_TRACE(text);
    Table table;
    ASSERT_NO_THROW(table = read(text));
    EXPECT_THAT(table.names, ElementsAre("x", "y"));
    EXPECT_THAT(table.values, ElementsAre(1.5, -2, 1250, 0.25));
  }
}

TEST_F(Tables, NeedNoHeaderAndNoSecondColumn) {
  EXPECT_THAT(read("1,2\n3,4\n").values, ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(read("1,2\n3,4\n").names, ElementsAre("column 1", "column 2"));
  EXPECT_THAT(read("1 200\n3 400\n").values, ElementsAre(1, 200, 3, 400));
  EXPECT_THAT(read("1 200\n3 400\n5 60\n").values, ElementsAre(1, 200, 3, 400, 5, 60));
  EXPECT_THAT(read("1.125\n7\n").values, ElementsAre(1.125, 7));
  EXPECT_THAT(read("x\n1,5\n7,25\n", {.delimiter = ';'}).values, ElementsAre(1.5, 7.25));
}

TEST_F(Tables, SayWhatTheyLeaveOutAndWhereEachRowWas) {
  const Table table = read("Title\nname,x\n\"a\nb\",1\n\nc,NA\nd,3\n", {.skip_bad_rows = true});
  EXPECT_THAT(table.values, ElementsAre(1, 3));
  EXPECT_THAT(table.lines, ElementsAre(3, 7));
  EXPECT_THAT(table.notes, ElementsAre(HasSubstr("above the data: 1"), HasSubstr("left out: name"),
                                       HasSubstr("line 6: 'x' is 'NA'")));
}

TEST_F(Tables, GiveTheColumnsThatAreAskedFor) {
  const std::string text = "id,X,y\n1,2,3\n4,5,oops\n";
  EXPECT_THAT(read(text, {.columns = {"x", "1"}}).values, ElementsAre(2, 1, 5, 4));
  EXPECT_THAT(refusal_of(text, {.columns = {"z"}}),
              HasSubstr("no column 'z'; its columns are 1 to 3: id, X, y"));
}

TEST_F(Tables, TakeNoCommentForDataWhicheverColumnsAreAskedFor) {
  EXPECT_THAT(read("x,y\n1,2\n# 3,4\n5,6\n", {.columns = {"y"}}).values, ElementsAre(2, 6));
  EXPECT_THAT(read(",x,y\n0,1,2\n#1,3,4\n2,5,6\n").values, ElementsAre(1, 2, 5, 6));
}

TEST_F(Tables, KeepRowsWhoseOrdinaryLabelIsAverage) {
  const Table table = read("grade,x\ngood,1\naverage,2\npoor,3\naverage,4\nMean,2.5\n");
  EXPECT_THAT(table.values, ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(table.lines, ElementsAre(2, 3, 4, 5));
}

TEST_F(Tables, ReadAHeaderWithNoCellForTheRowNames) {
  const Table table = read("\"x\" \"y\"\n\"1\" 5 6\n\"2\" 7 8\n");
  EXPECT_THAT(table.names, ElementsAre("x", "y"));
  EXPECT_THAT(table.values, ElementsAre(5, 6, 7, 8));
}

TEST_F(Tables, KeepARowThatEqualsAHeaderOfNumbers) {
  EXPECT_THAT(read("0,1,2\n5,5,5\n0,1,2\n", {.header = true}).values,
              ElementsAre(5, 5, 5, 0, 1, 2));
}

TEST_F(Tables, AskWhenTheyCouldMeanTwoThings) {
  EXPECT_THAT(refusal_of("x;y\n1.250;2\n"), HasSubstr("line 2: '1.250' may be 1.25 or 1250"));
  EXPECT_THAT(read("x;y\n1.250;2\n", {.decimal = ','}).values, ElementsAre(1250, 2));
  EXPECT_THAT(refusal_of("x,y\n\"1,250\",2\n"), HasSubstr("--decimal"));
  EXPECT_THAT(refusal_of("x\n1,5\n7,25\n"), HasSubstr("--delimiter"));
  EXPECT_THAT(refusal_of("x\n1 500\n7 250\n"), HasSubstr("--delimiter"));
  EXPECT_THAT(refusal_of("x\n1,5\n7\n8\n"), HasSubstr("line 2"));
  const std::string years = "land,2020,2021\nhere,5,9\n";
  EXPECT_THAT(refusal_of(years), HasSubstr("--header or --no-header"));
  EXPECT_THAT(read(years, {.header = true}).names, ElementsAre("2020", "2021"));
  EXPECT_THAT(read(years, {.header = false}).values, ElementsAre(2020, 2021, 5, 9));
}

TEST_F(Tables, AskAboutAFirstRowOfNumbersThatMayBeNames) {
  for (const auto& [header, data] : std::initializer_list<std::pair<std::string, std::string>>{
           {"0,1\n", "30.5,30.5\n30.25,31.5\n30.75,29.5\n"},
           {"0,1\n", "1.0,7.5\n2.0,8.5\n3.0,2.5\n"},
           {"0,1\n", "30,31\n4,9\n"},
           {"0,1\n", "1,30.5\n2,31.5\n3,29.5\n"},
           {"0\n", "30.5\n"},
           {"0\n", "30\n32\n31\n"},
           {"0;1\r\n", "1,5;2,5\r\n7,25;0,5\r\n"},
           {"\"0\"\t\"1\"\n", "1.5\t2.5\n7.25\t0.5\n"},
           {"0 1 2 3\n", "1 2 3 4\n9 8 7 6\n"},
           {"0,1,2\n", "a,1.5,2\nb,4,3.5\n"},
           {"name,0,1\n", "a,1.5,2.5\nb,4.5,3.5\n"},
           {",0\n", "a,3\nb,0\n"},
           {"1,2\n", "1.5,2.5\n7.25,0.5\n"},
           {"400,450,520\n", "0.1,0.2,0.3\n0.6,0.5,0.4\n"},
           {"2020,2010\n", "5,9\n7,3\n"},
       }) {
    SCOPED_TRACE(header + data);
    EXPECT_THAT(
        refusal_of(header + data),
        HasSubstr("line 1 may be data or the columns' names; give --header or --no-header"));
    const Table table = read(header + data, {.header = true});
    EXPECT_EQ(table.lines.front(), 2U);
    EXPECT_EQ(table.values, read(data, {.header = false}).values);
    EXPECT_EQ(read(header + data, {.header = false}).lines.front(), 1U);
  }
  EXPECT_THAT(refusal_of("Title\n0,1\n1.5,2.5\n"), HasSubstr("line 2 may be data"));
  EXPECT_THAT(refusal_of("id,0,1\n7,1.5,2.5\n9,3.5,0.5\n", {.columns = {"2", "3"}}),
              HasSubstr("line 1 may be data"));
  EXPECT_THAT(refusal_of(",0,1\n7,1.5,2.5\n3,3.5,0.5\n", {.skip_bad_rows = true}),
              HasSubstr("line 1 may be data"));
}

TEST_F(Tables, ReadTheIndexAndTheHeaderThatPandasWritesByDefault) {
  const std::string text = ",0,1\n0,1.5,2.5\n1,3.5,4.5\n";
  EXPECT_THAT(read(text).values, ElementsAre(1.5, 2.5, 3.5, 4.5));
  EXPECT_THAT(read(text, {.columns = {"3"}}).values, ElementsAre(2.5, 4.5));
  EXPECT_THAT(read(",0\n0,7\n1,9\n").values, ElementsAre(7, 9));
}

TEST_F(Tables, AskNothingAboutPlainData) {
  for (const char* text : {
           "0,1\n",
           "0.0,1.0\n1.5,2.5\n7.5,0.5\n",
           "0,0\n1.5,2.5\n7.5,0.5\n",
           "0,1\n0.1,0.905\n0.2,0.819\n0.3,0.741\n",
           "0,1,2\n3,4,5\n6,7,8\n",
           "0\n0.5\n1\n7\n",
           "0\n3\n7\n",
           "7\n1.5\n2.5\n",
           "1,2\n1.5,1.8\n5,8\n1,0.6\n",
           "1,2\n10,20\n11,21\n",
           "3,8\n1.5,2.5\n7.5,0.5\n",
           "a,0,1\nb,4,0\nc,2,5\n",
           "2020,2021\n1999,2004\n",
           "2020,7\n2021,9\n",
       }) {
    EXPECT_THAT(refusal_of(text), testing::StartsWith("it was read")) << text;
  }
}

TEST_F(Tables, NameTheLineThatIsWrong) {
  for (const auto& [text, words] : std::initializer_list<std::pair<std::string, std::string>>{
           {"x,y\n1,2\n3\n5,6\n", "line 3: 'y' has no value"},
           {"x,y\n1,2\n3,4\n5", "line 4: 'y' has no value"},
           {"x,y\nNA,NA\n5,6\n", "line 2: 'x' is 'NA'"},
           {"x,y\r\n1,2\r\n3,4,5\r\n5,6\r\n", "line 3: it has 3 cells"},
           {"x,y\n1,2\nnonsense\n5,6\n", "line 3: 'x' is 'nonsense'"},
           {"1,O\n1,2\n5,6\n", "line 1: 'column 2' is 'O'"},
           {"x,y\n1,2\n3,1e999\n5,6\n", "'1e999'"},
           {"x,y\n1,2\n3,0x10\n5,6\n", "'0x10'"},
           {"x,y\n1,$2.50\n3,$4\n", "line 2: 'y' is '$2.50', which is not a plain number"},
           {"x;y\n1,5;2\n3.5;4\n", "line 3: 'x' is '3.5', which is not a number with the file's"},
           {"a,x\n\"one,1\ntwo,2\n\"three\",3\n", "line 2 has a quote"},
           {"a,x\none,1\n\"two,2\n", "line 3 has a quote"},
           {"", "empty"},
           {"x,y\n", "no column of numbers"},
           {"PK\3\4\0\0"s, "not text"},
           {"\xFF\xFEx\0,"s, "UTF-16 is broken"},
       }) {
    EXPECT_THAT(refusal_of(text), HasSubstr(words)) << text;
  }
}

TEST_F(Tables, PastTheLimitAreRefusedUnread) {
  const std::string file = scratch_.write("huge.csv", "1\n");
  std::filesystem::resize_file(file, Table::most_bytes + 1);
  EXPECT_THAT([&] { read_table(file, {}); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("limit of 2048 MiB")));
}

TEST(Cells, StayTextInASpreadsheet) {
  EXPECT_EQ(csv_cell("=1+1"), "'=1+1");
  EXPECT_EQ(csv_cell("-1,5", ';'), "-1,5");
  EXPECT_EQ(csv_cell("@a,\"b\""), "\"'@a,\"\"b\"\"\"");
}

}  // namespace
}  // namespace app
