#include "api/price_list.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <vector>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace tenon::api {
namespace {

// Far above any instance's hourly price, and far below what a sum could overflow.
constexpr double max_dollars = 100'000;

struct Row {
  int line = 0;
  std::vector<std::string> cells;  // Trimmed, and without the empty ones at the end.

  [[nodiscard]] std::string_view cell(std::size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : std::string_view();
  }
};

struct Columns {
  std::size_t type = 0;
  std::size_t on_demand = 0;
  std::optional<std::size_t> spot;
  std::size_t count = 0;

  bool operator==(const Columns&) const = default;
};

struct Table {
  char separator = ',';
  Columns columns;
  std::vector<Row> rows;  // Those below the header.
};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word_character(char c) { return is_digit(c) || (c >= 'a' && c <= 'z'); }
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, text);
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
}

// Pasting from a web page brings spaces that cannot be seen.
std::string clean_cell(std::string cell) {
  for (const char* space : {"\u00A0", "\u202F", "\u200B"}) replace_all(cell, space, " ");
  return std::string(trim(cell));
}

// RFC 4180, but a quote opens a cell only at its start, as spreadsheets read it.
std::vector<Row> split_rows(std::string_view text, char separator) {
  std::vector<Row> rows;
  Row row{.line = 1};
  std::string cell;
  int line = 1;
  bool quoted = false;
  for (std::size_t at = 0; at <= text.size(); ++at) {
    const char c = at < text.size() ? text[at] : '\n';
    if (c == '\n') ++line;
    if (quoted && at < text.size()) {
      if (c == '"' && !text.substr(at + 1).starts_with('"')) {
        quoted = false;
        continue;
      }
      cell += c;
      if (c == '"') ++at;
    } else if (c == '"' && is_one_of(trim(cell), {"", "="})) {
      quoted = true;
      cell.clear();
    } else if (c == separator || c == '\n') {
      row.cells.push_back(clean_cell(std::exchange(cell, {})));
      if (c == separator) continue;
      while (!row.cells.empty() && row.cells.back().empty()) row.cells.pop_back();
      if (!row.cells.empty()) rows.push_back(std::move(row));
      row = {.line = line};
    } else {
      cell += c;
    }
  }
  return rows;
}

// `On-Demand Price ($/hr)` is `ondemand`.
std::string column_name(std::string_view cell) {
  std::string name = lower_case(cell.substr(0, cell.find_first_of("([")));
  std::erase_if(name, std::not_fn(is_word_character));
  for (const char* filler : {"price", "cost", "usd", "hourly", "perhour"}) {
    replace_all(name, filler, "");
  }
  return name;
}

Result<std::optional<Columns>> read_header(const Row& row) {
  std::map<std::string, std::vector<std::size_t>> by_name;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    by_name[column_name(row.cells[i])].push_back(i);
  }
  const auto& type = by_name["instancetype"];
  const auto& on_demand = by_name["ondemand"];
  const auto& spot = by_name["spot"];
  if (type.empty() || on_demand.empty()) return std::nullopt;
  for (const auto* const found : {&type, &on_demand, &spot}) {
    if (found->size() < 2) continue;
    return fail(ErrorKind::invalid, "line {}: columns {:?} and {:?} say the same; keep one",
                row.line, row.cells[found->front()], row.cells[found->back()]);
  }
  return Columns{.type = type.front(),
                 .on_demand = on_demand.front(),
                 .spot = spot.empty() ? std::nullopt : std::optional(spot.front()),
                 .count = row.cells.size()};
}

// The separator is the one that reveals a header. Whatever stands above that is a title.
Result<Table> find_table(std::string_view text) {
  for (const char separator : {',', ';', '\t', '|'}) {
    const std::vector<Row> rows = split_rows(text, separator);
    for (auto row = rows.begin(); row != rows.end(); ++row) {
      const auto columns = read_header(*row);
      if (!columns) return std::unexpected(columns.error());
      if (*columns) return Table{separator, **columns, {row + 1, rows.end()}};
    }
  }
  return fail(ErrorKind::invalid,
              "no header row was found; put `instance_type,on_demand` or "
              "`instance_type,on_demand,spot` above the prices");
}

bool is_type_name(std::string_view name) {
  return name.contains('.') && !is_digit(name.front()) && is_word_character(name.back()) &&
         std::ranges::all_of(name,
                             [](char c) { return is_word_character(c) || c == '.' || c == '-'; });
}

// `1,234` could be about one or about a thousand; `0,096` and `1,23` could not.
bool could_group_thousands(std::string_view number) {
  const std::size_t comma = number.find(',');
  return comma != std::string_view::npos && comma > 0 && number.size() == comma + 4 &&
         !number.starts_with('0') && !number.contains('.');
}

std::string bare_number(std::string_view cell) {
  std::string number = lower_case(cell);
  for (const char* unit : {"us$", "usd", "$", "/hour", "/hr", "/h", "'"}) {
    replace_all(number, unit, "");
  }
  return std::string(trim(number));
}

bool uses_decimal_commas(const Table& table) {
  bool commas = table.separator == ';';
  for (const Row& row : table.rows) {
    for (const std::size_t column :
         {table.columns.on_demand, table.columns.spot.value_or(table.columns.on_demand)}) {
      const std::string number = bare_number(row.cell(column));
      if (number.contains('.') && parse_number(number)) return false;
      commas |= number.contains(',') && !could_group_thousands(number);
    }
  }
  return commas;
}

Result<PriceMicros> read_price(std::string_view cell, bool decimal_commas) {
  std::string number = bare_number(cell);
  const std::string shown = shorten(cell, 40);
  if (could_group_thousands(number) && !decimal_commas) {
    return fail(ErrorKind::invalid,
                "the comma in {:?} could mark decimals or thousands; write it with a point", shown);
  }
  std::ranges::replace(number, ',', '.');
  const auto price = parse_number(number);
  if (!price || *price < 1e-6 || *price > max_dollars) {
    return fail(ErrorKind::invalid,
                "{:?} is not a price; write US dollars an hour, above zero, such as 0.096", shown);
  }
  return std::llround(*price * 1e6);
}

Result<ListedPrice> read_prices(const Row& row, const Columns& columns, bool decimal_commas) {
  if (row.cells.size() > columns.count) {
    return fail(ErrorKind::invalid,
                "there are {} values under {} headings; write prices with a decimal point, or name "
                "every column",
                row.cells.size(), columns.count);
  }
  const auto on_demand = read_price(row.cell(columns.on_demand), decimal_commas);
  if (!on_demand) return fail("on_demand", on_demand.error());

  const std::string_view cell = columns.spot ? row.cell(*columns.spot) : "";
  if (is_one_of(lower_case(cell), {"", "-", "n/a", "#n/a", "na", "nan", "null", "none"})) {
    return ListedPrice{*on_demand};
  }
  const auto spot = read_price(cell, decimal_commas);
  if (!spot) return fail("spot", spot.error());
  if (*spot > *on_demand && std::ranges::all_of(cell, is_digit)) {
    return fail(ErrorKind::invalid,
                "spot: {} is above the on_demand price; if the two are one number, write it with a "
                "decimal point",
                cell);
  }
  return ListedPrice{*on_demand, *spot};
}

// Comments, footnotes, units, totals, and the header again where two files were joined.
bool is_remark(const Row& row, const Columns& columns) {
  const std::string first = lower_case(row.cells.front());
  const bool footnote =
      row.cells.size() == 1 && !std::ranges::any_of(split(first, ' '), is_type_name);
  const bool wordy = std::ranges::none_of(std::views::join(row.cells), is_digit);
  return first.starts_with('#') || wordy || footnote || is_one_of(first, {"total", "sum"}) ||
         read_header(row).value_or(std::nullopt) == columns;
}

}  // namespace

Result<PriceList> parse_price_list(std::string_view bytes) {
  const auto table = decode_text(std::string(bytes)).and_then(find_table);
  if (!table) return std::unexpected(table.error());
  const bool decimal_commas = uses_decimal_commas(*table);

  PriceList list{.has_spot_column = table->columns.spot.has_value()};
  for (const Row& row : table->rows) {
    const std::string name = lower_case(row.cell(table->columns.type));
    if (!is_type_name(name)) {
      if (is_remark(row, table->columns)) continue;
      return fail(
          ErrorKind::invalid,
          "line {}: instance_type: {:?} is not a name such as m5.large; correct the row, or "
          "remove it",
          row.line, shorten(row.cell(table->columns.type), 40));
    }
    const auto prices = read_prices(row, table->columns, decimal_commas);
    if (!prices) return fail(fmt::format("line {}", row.line), prices.error());
    if (list.types.emplace(name, *prices).first->second != *prices) {
      return fail(ErrorKind::invalid, "line {}: {} is listed above at another price; keep one row",
                  row.line, name);
    }
  }
  if (list.types.empty()) {
    return fail(ErrorKind::invalid,
                "there are no prices below the header; add a row for each type");
  }
  return list;
}

}  // namespace tenon::api
