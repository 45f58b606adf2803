#include <algorithm>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/explain/explanation.hpp"
#include "cli/live/words.hpp"

namespace tenon::cli {
namespace {

struct Subject {
  enum class Kind { pod, node, pool };

  Kind kind = Kind::pod;
  std::string name;
};

// `pod/web` or `pod web`, in the spellings that kubectl takes and prints.
Result<Subject> parse_subject(std::vector<std::string> words) {
  if (words.size() == 1 && words.front().contains('/')) {
    const std::string both = words.front();
    words = {both.substr(0, both.find('/')), both.substr(both.find('/') + 1)};
  }
  if (words.size() != 2 || words.back().empty()) {
    return fail(ErrorKind::invalid, "name one object: pod/NAME, node/NAME or nodepool/NAME");
  }
  std::string kind = lower_case(words.front().substr(0, words.front().find('.')));
  if (kind.ends_with('s')) kind.pop_back();
  if (kind == "pod" || kind == "po") return Subject{Subject::Kind::pod, words.back()};
  if (kind == "node" || kind == "no" || kind == "nodeclaim") {
    return Subject{Subject::Kind::node, words.back()};
  }
  if (kind == "nodepool" || kind == "provisioner")
    return Subject{Subject::Kind::pool, words.back()};
  return fail(ErrorKind::invalid, "cannot explain a {:?}; name a pod, node, nodeclaim or nodepool",
              words.front());
}

Result<Explanation> explain(const Source& source, const std::vector<std::string>& words) {
  const Result<Subject> subject = parse_subject(words);
  if (!subject) return std::unexpected(subject.error());
  const auto opened = Replay::open(source);
  if (!opened) return std::unexpected(opened.error());
  Replay& replay = **opened;

  const std::string& ns = source.ns.empty() ? replay.capture().ns : source.ns;
  Result<Explanation> answer =
      subject->kind == Subject::Kind::pod    ? explain_pod(replay, {ns, subject->name})
      : subject->kind == Subject::Kind::node ? explain_node(replay, subject->name)
                                             : explain_pool(replay, subject->name);
  if (!answer) return answer;
  replay.add_notes(answer->notes);
  if (!source.snapshot.empty()) {
    answer->notes.add("This is the cluster as it was at {}.",
                      format_time(replay.capture().taken_at));
  }
  return answer;
}

}  // namespace

int explain_command(Arguments arguments) {
  Source source;
  std::vector<std::string> words;
  std::string output = "text";
  Flags flags("tenon explain",
              "Says why a pod is pending, why a node is there, or what a NodePool can do. It only "
              "reads Kubernetes, and needs no AWS credentials.");
  flags.add("object", words, "pod/NAME, node/NAME, nodeclaim/NAME or nodepool/NAME");
  flags.add_choice("-o,--output", output, {"text", "json"}, "The format");
  source.add_to(flags);
  if (const auto status = flags.parse(arguments)) return *status;

  const Result<> done = explain(source, words).and_then([&](const Explanation& answer) {
    return print_output(output == "json" ? answer.as_json() : answer.as_text(wants_color()));
  });
  return done ? 0 : complain("explain", done.error());
}

}  // namespace tenon::cli
