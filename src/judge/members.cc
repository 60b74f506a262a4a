#include "judge/members.h"

#include <algorithm>
#include <bit>

#include "base/text.h"
#include "base/unicode.h"

namespace elek {

Members::Members(const ValueList& list, Storage storage)
    : storage_(storage),
      slots_(std::bit_ceil(4 * (list.texts.size() + 1))),
      shift_(std::countl_zero(slots_.size()) + 1) {
  for (const Value value : list.values) typed_.push_back(value.exact());
  std::ranges::sort(typed_);
  // A few tries find a short list a slot for each member.
  for (int tries = 0; fill_slots(list) != 0 && list.texts.size() < 32 && tries < 32; ++tries)
    multiplier_ = (multiplier_ * 6'364'136'223'846'793'005) + 2;
  for (const std::string& text : list.texts) {
    const auto known = folded_.emplace(fold(trim(text)), text).first;
    if (known->second != text) known->second.reset();
  }
}

std::size_t Members::fill_slots(const ValueList& list) {
  std::ranges::fill(slots_, Slot{});
  std::size_t displaced = 0;
  for (const std::string& text : list.texts) {
    std::size_t index = slot_of(print_of(text));
    for (; slots_[index].print.size != Print{}.size; index = (index + 1) & (slots_.size() - 1)) ++displaced;
    slots_[index] = {print_of(text), text};
  }
  return displaced;
}

bool Members::contains_typed(Value value) const { return std::ranges::binary_search(typed_, value.exact()); }

std::optional<std::string_view> Members::resembling(std::string_view text) const {
  const auto found = folded_.find(fold(trim(text)));
  if (found == folded_.end()) return std::nullopt;
  if (found->second) return found->second;
  // Several members fold alike, so only spaces and composition can be repaired.
  const std::string composed = compose(trim(text));
  const auto slot = std::ranges::find(slots_, composed, &Slot::text);
  return slot != slots_.end() && !composed.empty() ? std::optional(slot->text) : std::nullopt;
}

}  // namespace elek
