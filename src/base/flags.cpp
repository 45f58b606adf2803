#include "base/flags.hpp"

#include <algorithm>
#include <cstdio>
#include <functional>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace tenon {
namespace {

// Stores a value, or returns false if the text is not one.
using Store = std::function<bool(const std::string&)>;

template <class T, class Parse>
Store store_with(T& target, Parse parse) {
  return [&target, parse](const std::string& text) {
    const std::optional<T> value = parse(text);
    if (value) target = *value;
    return value.has_value();
  };
}

std::string variable_for(const CLI::Option& option) {
  std::string name = option.get_single_name();
  for (char& c : name) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
  return name;
}

}  // namespace

struct Flags::State {
  struct Flag {
    CLI::Option* option;
    std::string wanted;
    Store store;
    bool strict;  // A wrong value is fatal in a variable too.
  };

  void add(CLI::Option* option, std::string wanted, Store store, bool strict = false) {
    if (from_environment) {
      option->description(fmt::format("{} [{}]", option->get_description(), variable_for(*option)));
    }
    flags.push_back({option, std::move(wanted), std::move(store), strict});
  }

  CLI::Option* option(const std::string& names, const std::string& help, const std::string& type,
                      const std::string& fallback) {
    return app.add_option(names, help)->type_name(type)->default_str(fallback)->take_all();
  }

  bool read(const Flag& flag) const {
    for (const std::string& text : flag.option->results()) {
      if (flag.store(text)) continue;
      fmt::print(stderr, "{}: {} is {:?}, but must be {}\n", app.get_name(),
                 flag.option->get_name(), text, flag.wanted);
      return false;
    }
    if (flag.option->count() > 0 || !from_environment) return true;

    const std::string variable = variable_for(*flag.option);
    const auto text = environment(variable.c_str());
    if (!text || flag.store(*text)) return true;
    // Karpenter falls back on the default here, so a Deployment may have run this way for years.
    fmt::print(stderr, "{}: {} is {:?}, but must be {}{}\n", app.get_name(), variable, *text,
               flag.wanted, flag.strict ? "" : "; using the default");
    return !flag.strict;
  }

  // Prints what `word` may become, a line each, with any help after a tab.
  void complete(std::string_view previous, std::string_view word) const {
    const auto offer_choices = [word](const Flag& flag) {
      const std::string choices = flag.strict ? flag.option->get_type_name() : "";
      for (const std::string_view choice : split(choices, '|')) {
        if (choice.starts_with(word)) fmt::print("{}\n", choice);
      }
    };
    for (const Flag& flag : flags) {
      if (previous.starts_with('-') && flag.option->check_name(std::string(previous)) &&
          flag.option->get_items_expected_max() > 0) {
        return offer_choices(flag);
      }
    }
    for (const Flag& flag : flags) {
      if (flag.option->get_positional()) {
        offer_choices(flag);
      } else if (word.starts_with('-') && flag.option->get_name().starts_with(word)) {
        fmt::print("{}\t{}\n", flag.option->get_name(), flag.option->get_description());
      }
    }
  }

  CLI::App app;
  bool from_environment = false;
  std::vector<Flag> flags;
};

Flags::Flags(std::string command, std::string summary, bool from_environment)
    : state_(std::make_unique<State>()) {
  state_->app.name(std::move(command))->description(std::move(summary));
  state_->from_environment = from_environment;
}

Flags::~Flags() = default;

void Flags::add(const std::string& names, std::string& target, const std::string& help) {
  state_->add(state_->option(names, help, "TEXT", target), "text",
              store_with(target, [](const std::string& text) { return text; }));
}

void Flags::add(const std::string& names, bool& target, const std::string& help) {
  state_->add(state_->app.add_flag(names, help)->take_all(), "true or false",
              store_with(target, parse_boolean));
}

void Flags::add(const std::string& names, std::int64_t& target, const std::string& help) {
  state_->add(state_->option(names, help, "N", fmt::to_string(target)), "a whole number",
              store_with(target, parse_integer));
}

void Flags::add(const std::string& names, double& target, const std::string& help) {
  state_->add(state_->option(names, help, "NUMBER", fmt::to_string(target)), "a number",
              store_with(target, parse_number));
}

void Flags::add(const std::string& names, Duration& target, const std::string& help) {
  state_->add(state_->option(names, help, "DURATION", format_duration(target)),
              "a duration such as 500ms, 30s or 1h30m", store_with(target, parse_duration));
}

void Flags::add(const std::string& names, std::vector<std::string>& target,
                const std::string& help) {
  CLI::Option* const option = state_->option(names, help, "TEXT", "");
  state_->add(option->expected(1, -1)->allow_extra_args(), "text",
              [&target](const std::string& text) {
                target.push_back(text);
                return true;
              });
}

void Flags::add_choice(const std::string& names, std::string& target,
                       const std::vector<std::string>& choices, const std::string& help) {
  state_->add(state_->option(names, help, fmt::to_string(fmt::join(choices, "|")), target),
              fmt::format("one of {}", fmt::join(choices, ", ")),
              store_with(target,
                         [choices](const std::string& text) {
                           return std::ranges::contains(choices, text) ? std::optional(text)
                                                                       : std::nullopt;
                         }),
              /*strict=*/true);
}

std::optional<int> Flags::parse(Arguments arguments) {
  // The hidden flag by which `tenon __complete` asks.
  if (constexpr std::string_view ask = "--complete-word=";
      !arguments.empty() && arguments.back().starts_with(ask)) {
    state_->complete(arguments.size() > 1 ? arguments[arguments.size() - 2] : "",
                     std::string_view(arguments.back()).substr(ask.size()));
    return 0;
  }
  CLI::App& app = state_->app;
  std::vector<std::string> reversed(arguments.rbegin(), arguments.rend());
  for (std::string& argument : reversed) {
    const std::string name = "-" + argument.substr(0, argument.find('='));
    if (state_->from_environment && name.size() > 3 && name.starts_with("--") &&
        app.get_option_no_throw(name) != nullptr) {
      argument.insert(0, "-");
    }
  }
  try {
    app.parse(reversed);
  } catch (const CLI::CallForHelp&) {
    fmt::print("{}", app.help());
    return 0;
  } catch (const CLI::ParseError& error) {
    fmt::print(stderr, "{0}: {1}\n`{0} --help` lists the flags.\n", app.get_name(), error.what());
    return 1;
  }
  const auto read = [this](const State::Flag& flag) { return state_->read(flag); };
  return std::ranges::all_of(state_->flags, read) ? std::nullopt : std::optional(1);
}

}  // namespace tenon
