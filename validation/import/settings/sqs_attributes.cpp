// A queue's attributes in SQS. Its address names the account, so only the queue's name is kept.
#include <nlohmann/json.hpp>

#include "models/formats/quantity.hpp"
#include "models/frameworks/celery/translation/translation.hpp"
#include "validation/import/settings/system.hpp"

namespace acksim::validation {
namespace {

std::string name_in_arn(const Value& arn) { return to_text(arn).substr(to_text(arn).rfind(':') + 1); }

/// SQS gives every value as text.
Value number_in(const Value& value) {
  const std::optional<std::int64_t> number = parse_whole(to_text(value));
  return number ? Value{*number} : plain_setting(value);
}

}  // namespace

Keys kept_sqs_attributes(const Value& attributes) {
  Keys kept;
  // A delay is not modelled. It is kept so that the scenario is refused at its line.
  for (const char* key : {"VisibilityTimeout", "MessageRetentionPeriod", "DelaySeconds"}) {
    if (const Value* value = attributes.find(key); value != nullptr && number_in(*value) != Value{0})
      kept.emplace(key, number_in(*value));
  }
  const Value* written = attributes.find("RedrivePolicy");
  if (written == nullptr) return kept;
  const nlohmann::ordered_json inner = nlohmann::ordered_json::parse(to_text(*written), nullptr, false);
  const Value policy = inner.is_object() ? value_from_json(inner, "") : *written;
  const Value* target = policy.find("deadLetterTargetArn");
  const Value* count = policy.find("maxReceiveCount");
  if (target == nullptr || count == nullptr)
    throw InputError{"its RedrivePolicy cannot be read", "give the file as the AWS command wrote it"};
  kept.emplace("RedrivePolicy", Value::table({{"deadLetterTargetArn", name_in_arn(*target)},
                                              {"maxReceiveCount", number_in(*count)}}));
  return kept;
}

bool read_sqs_attributes(const Value& reply, SystemFacts& facts) {
  const Value* attributes = reply.find("Attributes");
  if (!celery::is_table(attributes)) return false;
  const Value* arn = attributes->find("QueueArn");
  if (arn == nullptr) {
    throw InputError{"these attributes do not name their queue",
                     "run `aws sqs get-queue-attributes` again with --attribute-names All"};
  }
  facts.sqs_attributes[name_in_arn(*arn)] = kept_sqs_attributes(*attributes);
  facts.transports.emplace(BrokerEvidence::Application, Value{std::string{"sqs"}, arn->place()});
  return true;
}

}  // namespace acksim::validation
