// What the plain name of a column or table says, where a sample's values cannot: a price will have cents one
// day, and a postcode a leading zero.
#pragma once

#include <cstdint>
#include <string_view>

#include "types/type.h"

namespace elek::meaning {

// Digits that are no number, such as a postcode.
bool is_a_code(std::string_view column);
bool is_a_phone_number(std::string_view column);
// Such as a version, where 1.10 is not 1.1.
bool is_a_numbering(std::string_view column);
bool is_money(std::string_view column);
// Something that is measured rather than counted.
bool is_a_measure(std::string_view column);
bool is_a_coordinate(std::string_view column);
// What one event paid or one reading showed, so that each row is a fact of its own.
bool is_of_an_event(std::string_view column);
bool is_a_duration(std::string_view column);
// A month or year, which has no type of its own.
bool is_a_period(std::string_view column);
// When a row was changed or exported, and not when something happened.
bool is_a_stamp(std::string_view column);
// Such as a name or title, which a list of things has for each of them.
bool describes_a_thing(std::string_view column);
// Such as sku, by which the lines of one order differ.
bool names_goods(std::string_view column);
// A day, by its name.
bool is_a_date(std::string_view column);
bool is_a_count(std::string_view column);
// Counts the lines of one order or the like.
bool is_a_line_number(std::string_view column);

enum class Id : std::uint8_t {
  none,
  of_a_subject,  // customer_id, which many rows may have
  of_a_record,   // order_id, in a table whose name does not say what its rows are
  plain,         // id
  of_the_table,  // order_id in orders
};
Id id_kind(std::string_view column, std::string_view table);
// False if its name says that its rows are orders, events or the like.
bool may_list_things(std::string_view table);

bool is_personal(const Column& column);
// Such as customer or approved_by, which may have a person's name or anything else.
bool is_a_role(std::string_view column);
bool lists_people(std::string_view table);
bool may_name_people(std::string_view column);

}  // namespace elek::meaning
