#include "daemon/upstream/open_call.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/mcp/json_edit.h"
#include "common/mcp/questions.h"

namespace mcphub::upstream {
namespace {

constexpr size_t max_kept_bytes = 256U << 10U;

size_t size_of(const mcp::Message& message) {
  size_t size = sizeof message;
  for (const auto& member : message.body.members()) size += member.value.size();
  return size;
}

/// The host knows a task by the hub's id, so the answer gets the question's own reference back.
json::Object answer_to(std::string_view question, std::string_view answer) {
  json::Object result(answer);
  json::Object meta(result.get("_meta"));
  meta.set(mcp::meta::related_task, std::string(json::get_at(question, {"params", "_meta", mcp::meta::related_task})));
  result.set("_meta", meta.empty() ? "" : meta.text());
  return result;
}

}  // namespace

void refuse(Rpc& rpc, std::string id, int code, std::string_view reason) {
  rpc.tell({.kind = mcp::Message::error, .id = std::move(id), .body = mcp::error_body(code, reason)});
}

OpenCall::OpenCall(std::string_view method)
    : takes_questions_(method == "tools/call" || method == "prompts/get" || method == "resources/read" ||
                       method == "tasks/result") {}

void OpenCall::attach(const mcp::Request& request, const mcp::Channel& channel, uint64_t turn) {
  request_ = &request;
  channel_ = &channel;
  turn_ = turn;
  capabilities_ = request.capabilities;
  news_ = std::stop_source(std::nostopstate);
  if (pending) pending->last_progress = Clock::now();
  kept_bytes_ = 0;
  for (; !kept_.empty(); kept_.pop_front()) relay(std::move(kept_.front()));
}

void OpenCall::detach() {
  request_ = nullptr;
  channel_ = nullptr;
}

void OpenCall::relay(mcp::Message notification) {
  if (channel_ == nullptr) {
    kept_bytes_ += size_of(kept_.emplace_back(std::move(notification)));
    for (; kept_bytes_ > max_kept_bytes; kept_.pop_front()) kept_bytes_ -= size_of(kept_.front());
    return announce();
  }
  if (!channel_->notify) return;
  if (notification.method == "notifications/progress") {
    if (request_->progress_token.empty()) return;
    notification.body.set(mcp::meta::progress_token, request_->progress_token);
  } else if (notification.method == "notifications/message") {
    if (!request_->log_level || mcp::find_log_level(notification.body.string("level")) < request_->log_level) return;
  }
  channel_->notify(notification);
}

void OpenCall::ask(Rpc& rpc, Question question) {
  if (auto missing = mcp::missing_capability(question.text, capabilities_)) {
    // What was asked before the call was sent cannot be why it fails.
    if (pending) missing_capabilities = *missing;
    return refuse(rpc, question.id, mcp::code::method_not_found, "The host lacks the client capability " + *missing);
  }
  if (questions_.size() >= mcp::max_questions)
    return refuse(rpc, question.id, mcp::code::internal_error, "Too many questions are open");
  questions_.emplace(fmt::format("question-{}", ++asked_), std::move(question));
  announce();
}

bool OpenCall::withdraw(std::string_view id) {
  const bool found = std::erase_if(questions_, [&](const auto& entry) { return entry.second.id == id; }) > 0;
  if (found) announce();
  return found;
}

void OpenCall::answer(Rpc& rpc, const mcp::Request& request) {
  const json::Object answers(request.params.get("inputResponses"));
  std::erase_if(questions_, [&](const auto& entry) {
    const auto& [key, question] = entry;
    if (json::is_object(answers.get(key))) {
      rpc.tell({.kind = mcp::Message::result, .id = question.id, .body = answer_to(question.text, answers.get(key))});
      return true;
    }
    const std::string_view error = request.input_errors.get(key);
    if (!error.empty()) rpc.tell({.kind = mcp::Message::error, .id = question.id, .body = json::Object(error)});
    return !error.empty();
  });
}

std::vector<OpenCall::Question> OpenCall::take_questions() {
  std::vector<Question> taken;
  for (auto& [key, question] : std::exchange(questions_, {})) taken.push_back(std::move(question));
  return taken;
}

mcp::Reply OpenCall::input_required(std::string_view state) {
  json::Object open;
  for (const auto& [key, question] : questions_) open.set(key, question.text);
  news_ = {};
  return {.kind = mcp::Reply::input_required,
          .body = {{"inputRequests", open.text()}, {"requestState", json::quote(state)}},
          .open_call = mcp::OpenCall{news_.get_token()}};
}

bool OpenCall::may_ask_for(const OpenCall& other) const {
  return &other != this && other.is_running() && other.takes_questions() &&
         std::ranges::any_of(questions_, [&](const auto& entry) {
           return entry.second.is_guessed && entry.second.asked >= other.pending->started;
         });
}

std::tuple<bool, bool, bool, uint64_t> OpenCall::rank(std::string_view question) const {
  return {question.empty() || !mcp::missing_capability(question, capabilities_), channel_ != nullptr,
          question.empty() || questions_.empty(), turn_};
}

void OpenCall::announce() {
  if (pending) pending->changed.notify();
  news_.request_stop();
}

}  // namespace mcphub::upstream
