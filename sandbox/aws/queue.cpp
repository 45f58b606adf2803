// SQS, with the one queue that interruptions arrive on.
#include <algorithm>

#include "sandbox/aws/call.hpp"
#include "sandbox/aws/digest.hpp"

namespace tenon::sandbox {
namespace {

void open_queue(const Call& call, std::string_view permission, std::string_view name) {
  call.authorize(permission, fmt::format("arn:aws:sqs:{}:{}:{}", region, account_id, name));
  if (name != call.account.options.cluster.name) {
    refuse("QueueDoesNotExist", "The specified queue does not exist.");
  }
}

void open_queue(const Call& call, std::string_view permission) {
  const std::string_view url = call["QueueUrl"].view();
  open_queue(call, permission, url.substr(url.rfind('/') + 1));
}

json::Object get_queue_url(Call& call) {
  const std::string_view name = call["QueueName"].view();
  open_queue(call, call.action, name);
  return {{"QueueUrl", fmt::format("http://{}/{}/{}", call.host, account_id, name)}};
}

json::Object send_message(Call& call) {
  open_queue(call, call.action);
  const Message& message = call.account.enqueue(call["MessageBody"].string());
  return {{"MessageId", message.id}, {"MD5OfMessageBody", hex(md5(message.body))}};
}

json::Object receive_message(Call& call) {
  open_queue(call, call.action);
  const Instant now = call.account.loop.steady();
  json::Array messages;
  for (Message& message : call.account.queue) {
    if (std::ssize(messages) == call["MaxNumberOfMessages"].integer(1)) break;
    if (message.hidden_until > now) continue;
    message.hidden_until = now + std::chrono::seconds(call["VisibilityTimeout"].integer(30));
    json::Object item{{"MessageId", message.id},
                      {"ReceiptHandle", fmt::format("{}#{}", message.id, ++message.receipts)},
                      {"MD5OfBody", hex(md5(message.body))},
                      {"Body", message.body}};
    if (call["AttributeNames"] || call["MessageSystemAttributeNames"]) {
      item["Attributes"] =
          json::Object{{"SentTimestamp", std::to_string(message.sent_at.time_since_epoch() / 1ms)},
                       {"ApproximateReceiveCount", std::to_string(message.receipts)}};
    }
    messages.push_back(std::move(item));
  }
  call.patience = std::chrono::seconds(messages.empty() ? call["WaitTimeSeconds"].integer() : 0);
  return messages.empty() ? json::Object{} : json::Object{{"Messages", std::move(messages)}};
}

// False for a handle that this queue cannot have given out.
bool remove_message(Account& account, std::string_view handle) {
  if (!handle.contains('#')) return false;
  const auto found =
      std::ranges::find(account.queue, handle.substr(0, handle.find('#')), &Message::id);
  if (found != account.queue.end()) account.queue.erase(found);
  return true;
}

json::Object delete_message(Call& call) {
  open_queue(call, call.action);
  if (!remove_message(call.account, call["ReceiptHandle"].view())) {
    refuse("ReceiptHandleIsInvalid", "The input receipt handle is invalid.");
  }
  return {};
}

json::Object delete_message_batch(Call& call) {
  open_queue(call, "sqs:DeleteMessage");
  const std::vector<Field> entries = call["Entries"].items();
  if (entries.empty()) refuse("EmptyBatchRequest", "The batch has no entries.");
  if (entries.size() > 10)
    refuse("TooManyEntriesInBatchRequest", "A batch has at most 10 entries.");
  json::Array deleted;
  json::Array failed;
  for (const Field& entry : entries) {
    if (remove_message(call.account, entry["ReceiptHandle"].view())) {
      deleted.push_back(json::Object{{"Id", entry["Id"].view()}});
    } else {
      failed.push_back(json::Object{
          {"Id", entry["Id"].view()}, {"SenderFault", true}, {"Code", "ReceiptHandleIsInvalid"}});
    }
  }
  return {{"Successful", std::move(deleted)}, {"Failed", std::move(failed)}};
}

constexpr Action queue_table[] = {
    {"sqs:DeleteMessage", delete_message}, {"sqs:DeleteMessageBatch", delete_message_batch},
    {"sqs:GetQueueUrl", get_queue_url},    {"sqs:ReceiveMessage", receive_message},
    {"sqs:SendMessage", send_message},
};

}  // namespace

std::span<const Action> queue_actions() { return queue_table; }

}  // namespace tenon::sandbox
