#include "spec/masking.h"

#include <algorithm>

#include "base/text.h"

namespace elek {
namespace {

void raise_secrecy(Field& field, Secrecy secrecy) {
  field.column.secrecy = std::max(field.column.secrecy, secrecy);
  for (Field& child : field.children) raise_secrecy(child, secrecy);
}

}  // namespace

void keep_secret(TableContract& contract, Secrecy secrecy) {
  for (Field& field : contract.fields) raise_secrecy(field, secrecy);
}

Masking::Masking(const TableContract& contract, std::initializer_list<const Setting*> settings)
    : is_private(has_secrets(contract.columns())) {
  for (const Field& field : contract.fields) note_words(field);
  for (const Setting* setting : settings) note_words(*setting);
}

void Masking::note_words(const Field& field) {
  own_words_ += '\n' + field.column.name;
  for (const std::string& label : field.labels) own_words_ += '\n' + label;
  for (const Rule& rule : field.rules) own_words_ += '\n' + rule.complaint;
  for (const Field& child : field.children) note_words(child);
}

void Masking::note_words(const Setting& setting) {
  own_words_ += '\n' + setting.name() + '\n' + setting.spelling();
  if (setting.shape() != Setting::Shape::map && setting.shape() != Setting::Shape::list) return;
  for (const Setting& part : setting.shape() == Setting::Shape::map ? setting.entries() : setting.items())
    note_words(part);
}

std::string Masking::operator()(std::string message) const {
  if (!is_private) return message;
  return without_quoted(message, [&](std::string_view text) {
    constexpr std::size_t by_chance_max = 4;
    return text.size() > by_chance_max ? own_words_.contains(text) : has_word(own_words_, text);
  });
}

std::string Masking::of_reasons(std::string_view json) const {
  if (!is_private) return std::string(json);
  std::vector<Reason> reasons = reasons_from_json(json);
  for (Reason& reason : reasons) reason.message = (*this)(reason.message);
  return to_json(reasons);
}

void Masking::apply(ReasonTally& reasons) const {
  if (!is_private) return;
  for (ReasonCount& count : std::exchange(reasons, {}).sorted()) {
    count.example.message = (*this)(count.example.message);
    reasons.add(count);
  }
}

void Masking::apply(Hold& hold) const {
  if (!is_private) return;
  hold.message = (*this)(hold.message);
  apply(hold.evidence);
  for (Hold::Sample& sample : hold.samples) sample = {sample.line, of_reasons(sample.reasons)};
}

void Masking::apply(CheckResult& check) const {
  check.message = (*this)(check.message);
  check.group = (*this)(check.group);
}

}  // namespace elek
