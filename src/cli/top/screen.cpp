#include "cli/top/screen.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include <ftxui/component/component.hpp>
#include <ftxui/component/event.hpp>
#include <ftxui/component/loop.hpp>
#include <ftxui/component/screen_interactive.hpp>
#include <ftxui/dom/elements.hpp>
#include <ftxui/screen/string.hpp>

#include "base/text.hpp"
#include "cli/live/words.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

using ftxui::Color;
using ftxui::Element;
using ftxui::Elements;

constexpr auto orders = std::to_array<std::string_view>({"pool", "price", "waste", "cpu", "age"});
constexpr int unbounded = 1 << 20;

void sort_nodes(Frame& frame, std::string_view order) {
  const auto rank = [order](const Frame::Node& node) {
    const NodeFacts& facts = node.facts;
    const double figure = order == "price"   ? -static_cast<double>(facts.price_micros.value_or(0))
                          : order == "waste" ? -static_cast<double>(node.waste_micros)
                          : order == "cpu"
                              ? share_of(api::resource::cpu, facts.requested, facts.allocatable)
                          : order == "age" ? -seconds(node.created_at.time_since_epoch())
                                           : 0;
    return std::tuple(figure, facts.pool.empty(), std::string_view(facts.pool),
                      std::string_view(facts.name));
  };
  std::ranges::sort(frame.nodes, {}, rank);
}

// It reads the same with no colour.
std::string bar(double share, int width) {
  const auto full = static_cast<int>(std::lround(share * width));
  std::string cells;
  for (int at = 0; at < width; ++at) cells += at < full ? "█" : "░";
  return fmt::format("{} {:3.0f}%", cells, 100 * share);
}

struct Column {
  std::string_view header;
  int worth;  // In a narrow terminal, the columns of least worth are left out.
  std::function<std::string(const Frame::Node&)> cell;
  int width = 0;
};

class Painter {
 public:
  Painter(const Frame& frame, bool color, int width)
      : frame_(frame), color_(color), width_(width) {}

  [[nodiscard]] Elements summary(const std::string& title) const {
    const api::PriceMicros bound = frame_.lower_bound_micros;
    std::string cost = "Cost  " + running_cost(frame_.cost_micros, frame_.estimated);
    if (bound > 0) {
      cost += fmt::format(
          ", {:.1f}% above its bound of {}",
          100 * std::max(0.0, api::dollars(frame_.cost_micros - bound)) / api::dollars(bound),
          hourly(bound));
    }
    const auto pods = static_cast<std::size_t>(frame_.requested.get(api::resource::pods));
    Elements lines{
        line(fmt::format("{}{}, {}, {} pending", title, count_of(frame_.nodes.size(), "node"),
                         count_of(pods, "pod"), frame_.waiting_pods())) |
            (color_ ? ftxui::bold : ftxui::nothing),
        line(cost), gauge("CPU   ", api::resource::cpu), gauge("Mem   ", api::resource::memory)};
    if (!frame_.problem.empty()) lines.push_back(line("Stale: " + frame_.problem, Color::Red));
    return lines;
  }

  // At most `most` rows in each of the two lists.
  [[nodiscard]] Elements happenings(std::size_t most) const {
    Elements lines;
    const auto add = [&](std::string_view title, const auto& items, const auto& row_of) {
      if (items.empty()) return;
      lines.push_back(line(""));
      lines.push_back(heading(items.size() > most
                                  ? fmt::format("{} ({} of {} rows)", title, most, items.size())
                                  : std::string(title)));
      for (std::size_t at = 0; at < std::min(most, items.size()); ++at) {
        lines.push_back(row_of(items[at]));
      }
    };
    add("PENDING", frame_.waiting, [this](const Frame::Waiting& each) {
      return line(fmt::format("{} x{}: {}", each.owner, each.count, each.reason),
                  each.stuck ? Color::Red : Color::Cyan);
    });
    add("DISRUPTIONS", frame_.disruptions, [this](const Frame::Disruption& each) {
      return line(fmt::format("{}: {}", each.node, each.detail), Color::Yellow);
    });
    return lines;
  }

  [[nodiscard]] Elements nodes(std::size_t first, std::size_t count) const {
    const std::vector<Column> shown = columns();
    std::string header;
    for (const Column& column : shown) header += fmt::format("{:{}}", column.header, column.width);
    Elements lines{line(""), heading(header)};
    for (std::size_t at = first; at < std::min(frame_.nodes.size(), first + count); ++at) {
      const Frame::Node& node = frame_.nodes[at];
      std::string row;
      for (const Column& column : shown) {
        const std::string cell = printable(column.cell(node));
        row += cell + std::string(std::max(1, column.width - ftxui::string_width(cell)), ' ');
      }
      lines.push_back(line(row, tint_of(node.mood)));
    }
    return lines;
  }

  [[nodiscard]] Element line(std::string_view words, Color tint = Color::Default) const {
    const Element element = ftxui::text(printable(words));
    return color_ ? element | ftxui::color(tint) : element;
  }

  [[nodiscard]] Element heading(std::string_view words) const {
    return color_ ? line(words) | ftxui::inverted : line(words);
  }

 private:
  static Color tint_of(Frame::Mood mood) {
    if (mood == Frame::Mood::starting) return Color::Cyan;
    if (mood == Frame::Mood::going) return Color::Yellow;
    return mood == Frame::Mood::troubled ? Color(Color::Red) : Color(Color::Default);
  }

  [[nodiscard]] Element gauge(std::string_view label, std::string_view name) const {
    return line(fmt::format("{}{}  {} of {} requested", label,
                            bar(share_of(name, frame_.requested, frame_.allocatable), 30),
                            rough_amount(name, frame_.requested.get(name)),
                            rough_amount(name, frame_.allocatable.get(name))));
  }

  [[nodiscard]] std::vector<Column> columns() const {
    using Node = Frame::Node;
    const auto use_of = [cells = width_ < 110 ? 5 : 10](std::string_view name) {
      return [=](const Node& node) {
        return bar(share_of(name, node.facts.requested, node.facts.allocatable), cells);
      };
    };
    const auto price = [](const Node& node) {
      return node.facts.price_micros ? hourly(*node.facts.price_micros, node.facts.estimated) : "-";
    };
    // The rest of a private DNS name is the same for all.
    const auto name = [whole = width_ == unbounded](const Node& node) {
      const std::string& text = node.facts.name;
      return whole ? text : shorten(text.substr(0, text.find('.')), 32);
    };
    std::vector<Column> all{
        {"NODE", 9, name},
        {"NODEPOOL", 5, [](const Node& node) { return shorten(node.facts.pool, 24); }},
        {"TYPE", 9, [](const Node& node) { return node.facts.instance_type; }},
        {"CAPACITY", 4, [](const Node& node) { return node.facts.capacity_type; }},
        {"ZONE", 1, [](const Node& node) { return node.facts.zone; }},
        {"PODS", 6, [](const Node& node) { return fmt::to_string(node.facts.pods.size()); }},
        {"CPU", 9, use_of(api::resource::cpu)},
        {"MEMORY", 9, use_of(api::resource::memory)},
        {"PRICE/H", 8, price},
        {"WASTE/H", 3, [](const Node& node) { return hourly(node.waste_micros); }},
        {"AGE", 2,
         [this](const Node& node) { return rough_duration(frame_.at - node.created_at); }},
        {"STATUS", 7, [](const Node& node) { return node.status; }}};
    int total = -2;
    for (Column& column : all) {
      column.width = static_cast<int>(column.header.size());
      for (const Node& node : frame_.nodes) {
        column.width = std::max(column.width, ftxui::string_width(printable(column.cell(node))));
      }
      column.width += 2;
      total += column.width;
    }
    while (total > width_ && all.size() > 4) {
      const auto least = std::ranges::min_element(all, {}, &Column::worth);
      total -= least->width;
      all.erase(least);
    }
    return all;
  }

  const Frame& frame_;
  bool color_;
  int width_;
};

}  // namespace

std::string frame_as_text(Frame frame, bool color) {
  sort_nodes(frame, orders.front());
  const Painter painter(frame, color, unbounded);
  Elements lines = painter.summary("");
  lines.append_range(painter.nodes(0, frame.nodes.size()));
  lines.append_range(painter.happenings(unbounded));
  lines.push_back(painter.line(""));
  for (const std::string& note : frame.notes) lines.push_back(painter.line(note));

  std::string text;
  for (const Element& element : lines) {
    element->ComputeRequirement();
    ftxui::Screen row(std::max(1, element->requirement().min_x), 1);
    ftxui::Render(row, element);
    text += row.ToString();
    while (text.ends_with(' ')) text.pop_back();
    text += '\n';
  }
  return text;
}

struct Screen::State {
  Element draw() {
    const ftxui::Dimensions size = ftxui::Terminal::Size();
    if (!frame) return ftxui::text("Reading the cluster...");
    const Painter painter(*frame, color, size.dimx);
    Elements lines = painter.summary(title);
    const Elements below = painter.happenings(static_cast<std::size_t>(std::max(1, size.dimy / 8)));
    // Two lines go to the table's head, and two to the foot.
    page = std::max<std::ptrdiff_t>(1, size.dimy - std::ssize(lines) - std::ssize(below) - 4);
    const std::ptrdiff_t count = std::ssize(frame->nodes);
    first = std::clamp<std::ptrdiff_t>(first, 0, std::max<std::ptrdiff_t>(0, count - page));
    lines.append_range(painter.nodes(first, page));
    lines.push_back(ftxui::filler());
    lines.append_range(below);
    lines.push_back(painter.line(frame->notes.empty() ? "" : frame->notes.back()) |
                    (color ? ftxui::dim : ftxui::nothing));
    lines.push_back(painter.heading(fmt::format(
        "q quit   s sort ({})   ↑↓ PgUp PgDn scroll ({}-{} of {})   {}", orders[order],
        std::min(first + 1, count), std::min(first + page, count), count, format_time(frame->at))));
    return ftxui::vbox(std::move(lines));
  }

  bool press(const ftxui::Event& key) {
    using ftxui::Event;
    const auto is = [&key](const Event& special, char letter) {
      return key == special || key == Event::Character(letter);
    };
    if (is(Event::Escape, 'q')) terminal.Exit();
    if (is(Event::ArrowDown, 'j')) ++first;
    if (is(Event::ArrowUp, 'k')) --first;
    if (is(Event::PageDown, ' ')) first += page;
    if (is(Event::PageUp, 'b')) first -= page;
    if (is(Event::Home, 'g')) first = 0;
    if (is(Event::End, 'G')) first = unbounded;
    if (is(Event::Tab, 's') && frame) {
      order = (order + 1) % orders.size();
      first = 0;
      sort_nodes(*frame, orders[order]);
    }
    return true;
  }

  std::string title;
  bool color = false;
  std::optional<Frame> frame;
  std::size_t order = 0;
  std::ptrdiff_t first = 0;
  std::ptrdiff_t page = 1;
  ftxui::ScreenInteractive terminal = ftxui::ScreenInteractive::Fullscreen();
  std::optional<ftxui::Loop> loop;
};

Screen::Screen(std::string title, bool color) : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.title = std::move(title);
  state.color = color;
  // So that a node's name can be selected and copied.
  state.terminal.TrackMouse(false);
  state.loop.emplace(
      &state.terminal,
      ftxui::CatchEvent(ftxui::Renderer([&state] { return state.draw(); }),
                        [&state](const ftxui::Event& key) { return state.press(key); }));
}

Screen::~Screen() = default;

void Screen::show(Frame frame) {
  sort_nodes(frame, orders[state_->order]);
  state_->frame = std::move(frame);
  state_->terminal.PostEvent(ftxui::Event::Custom);
}

bool Screen::step() {
  state_->loop->RunOnce();
  return !state_->loop->HasQuitted();
}

}  // namespace tenon::cli
