#include "types/spelling/moment.h"

#include <utility>

#include "base/text.h"
#include "types/spelling/number.h"

namespace elek {
namespace {

using Scanned = std::expected<void, Misfit>;

constexpr std::unexpected not_a_moment(Misfit::not_of_type);

Scanned take_year(MomentScanner& text, WrittenMoment& moment) {
  if (text.digits_ahead() == 2) return std::unexpected(Misfit::short_year);
  if (text.digits_ahead() != 4) return not_a_moment;
  text.take_number(4, 4, moment.year);
  return {};
}

// 2024-01-31, 2024/1/31, 2024-Jan-31
Scanned take_year_first(MomentScanner& text, WrittenMoment& moment) {
  text.take_number(4, 4, moment.year);
  const char separator = text.take_any("-/. ");
  moment.plain &= separator == '-' && text.digits_ahead() == 2;
  if (separator == 0 || !(text.take_number(1, 2, moment.month) || text.take_month_name(moment.month)) ||
      !text.take({&separator, 1}))
    return not_a_moment;
  moment.plain &= text.digits_ahead() == 2;
  if (!text.take_number(1, 2, moment.day)) return not_a_moment;
  return {};
}

// 20240131. Within these years no such date can also be read with its year last.
Scanned take_compact(MomentScanner& text, WrittenMoment& moment) {
  text.take_number(4, 4, moment.year);
  text.take_number(2, 2, moment.month);
  text.take_number(2, 2, moment.day);
  if (moment.year < 1900 || moment.year > 2199 || moment.month > 12) return not_a_moment;
  return {};
}

void take_ordinal_ending(MomentScanner& text) {
  for (const std::string_view ending : {"st", "nd", "rd", "th"})
    if (text.take(ending)) return;
}

void take_gap(MomentScanner& text) {
  text.take_any("-/.,");
  text.take_spaces();
}

// Jan 31, 2024
Scanned take_after_month_name(MomentScanner& text, WrittenMoment& moment) {
  take_gap(text);
  if (text.digits_ahead() > 2 || !text.take_number(1, 2, moment.day)) return not_a_moment;
  take_ordinal_ending(text);
  take_gap(text);
  return take_year(text, moment);
}

// What decides between day and month.
struct Orders {
  DateOrder of_slashes;
  const MomentStyle& style;
  MarksSeen& seen;
};

// Dots mean day first, unless the source says otherwise.
Scanned order_dotted(const Orders& orders, WrittenMoment& moment) {
  const bool is_month_first = orders.style.order == DateOrder::month_first;
  const bool fits_day_first = moment.month <= 12;
  const bool fits_month_first = moment.day <= 12 && moment.month <= 31;
  if (orders.style.order == DateOrder::day_first || moment.day == moment.month) return {};
  if (fits_day_first && fits_month_first) {
    if (orders.style.doubts_dots) return std::unexpected(Misfit::two_date_orders);
    orders.seen.unsure_dots = true;
  } else if (fits_day_first || fits_month_first) {
    ++(fits_month_first == is_month_first ? orders.seen.usual_dots : orders.seen.other_dots);
    if (fits_month_first && !is_month_first) return std::unexpected(Misfit::month_before_dot);
  }
  if (is_month_first && fits_month_first) std::swap(moment.day, moment.month);
  return {};
}

// 31.01.2024, 31/1/2024, 1/31/2024, 31 Jan 2024
Scanned take_year_last(MomentScanner& text, const Orders& orders, WrittenMoment& moment) {
  if (!text.take_number(1, 2, moment.day)) return not_a_moment;
  take_ordinal_ending(text);
  const char separator = text.take_any("-/.");
  text.take_spaces();
  if (text.take_month_name(moment.month)) {
    take_gap(text);
    return take_year(text, moment);
  }
  if (separator == 0 || !text.take_number(1, 2, moment.month) || !text.take({&separator, 1}))
    return not_a_moment;
  text.take_spaces();
  if (const Scanned year = take_year(text, moment); !year) return year;
  if (separator == '.') return order_dotted(orders, moment);
  DateOrder order = orders.of_slashes;

  const bool may_be_day_first = moment.month <= 12;
  const bool may_be_month_first = moment.day <= 12;
  if (order == DateOrder::undeclared) {
    if (may_be_day_first && may_be_month_first && moment.day != moment.month)
      return std::unexpected(Misfit::two_date_orders);
    order = may_be_day_first ? DateOrder::day_first : DateOrder::month_first;
  }
  if (order == DateOrder::month_first) std::swap(moment.day, moment.month);
  if (moment.month > 12 && moment.day <= 12) return std::unexpected(Misfit::other_date_order);
  return {};
}

Scanned take_date(MomentScanner& text, const Orders& orders, WrittenMoment& moment) {
  if (text.take_weekday_name()) {
    take_gap(text);
    moment.plain = false;
  }
  const std::size_t digits = text.digits_ahead();
  if (digits == 4) return take_year_first(text, moment);
  moment.plain = false;
  if (digits == 8 || digits == 14) return take_compact(text, moment);
  if (text.take_month_name(moment.month)) return take_after_month_name(text, moment);
  return take_year_last(text, orders, moment);
}

// 09:30, 9:30:15.25 PM, 09:30:15+03:00; after a date, also 093015.
Scanned take_time(MomentScanner& text, bool may_be_compact, WrittenMoment& moment) {
  moment.has_time = true;
  moment.plain &= text.digits_ahead() == 2;
  const bool compact = may_be_compact && text.digits_ahead() == 6;
  const auto take_part = [&](int& part) {
    return (compact || text.take(":")) && text.take_number(2, 2, part);
  };
  if (!text.take_number(1, 2, moment.hour) || !take_part(moment.minute)) return not_a_moment;
  if (MomentScanner ahead = text; compact || ahead.take(":")) {
    if (!take_part(moment.second) || (text.take_any(".,") != 0 && !text.take_fraction(moment)))
      return not_a_moment;
  }
  if (text.take_spaces()) moment.plain = false;
  if (text.take_half_of_day(moment)) moment.plain = false;
  text.take_spaces();
  text.take_offset(moment);
  return {};
}

std::expected<WrittenMoment, Misfit> scan_any_spelling(std::string_view written, Kind kind,
                                                       const Orders& orders) {
  MomentScanner text(written);
  WrittenMoment moment;
  Scanned scanned = kind == Kind::time ? take_time(text, false, moment) : take_date(text, orders, moment);
  if (scanned && kind != Kind::time && !text.done()) {
    if (text.take(",")) moment.plain = false;
    if (!text.take("T")) text.take_spaces();
    scanned = take_time(text, true, moment);
  }
  if (scanned && text.done()) return moment;
  if (kind != Kind::time && scale_number(written, 0)) return std::unexpected(Misfit::serial_date);
  return std::unexpected(scanned.error_or(Misfit::not_of_type));
}

std::expected<Micros, Misfit> time_of_day(const WrittenMoment& moment) {
  if (moment.hour > (moment.afternoon ? 12 : 23) || moment.minute > 59 || moment.second > 59)
    return std::unexpected(Misfit::no_such_date);
  if (moment.too_fine) return std::unexpected(Misfit::too_many_digits);
  const int hours = moment.afternoon ? (moment.hour % 12) + (*moment.afternoon ? 12 : 0) : moment.hour;
  return (hours * hour) + (moment.minute * minute) + (moment.second * second) + moment.fraction;
}

Parsed to_value(const WrittenMoment& moment, Kind kind, const MomentStyle& style) {
  const auto days = days_from_civil(moment.year, moment.month, moment.day);
  if (!days) return std::unexpected(Misfit::no_such_date);
  const auto time = time_of_day(moment);
  if (!time) return std::unexpected(time.error());
  if (kind == Kind::date) {
    if (*time != 0) return std::unexpected(Misfit::has_time);
    return Reading{Value::exact(*days), !moment.plain};
  }
  if (kind == Kind::time) {
    const Micros in_utc = *time - moment.offset.value_or(0);
    return Reading{Value::exact(in_utc - (floor_div(in_utc, day) * day)), !moment.plain};
  }
  const Micros wall = (*days * day) + *time;
  // A day starts with its first instant, even where the clocks skip or repeat midnight.
  const auto instant = moment.offset     ? wall - *moment.offset
                       : moment.has_time ? to_instant(wall, style)
                                         : style.zone.instants(wall).earlier;
  if (!instant) return std::unexpected(instant.error());
  if (*instant < earliest_moment || *instant > latest_moment) return std::unexpected(Misfit::too_large);
  return Reading{Value::exact(*instant), !moment.plain};
}

}  // namespace

std::expected<Micros, Misfit> to_instant(Micros wall, const MomentStyle& style) {
  const Zone::Instants instants = style.zone.instants(wall);
  if (instants.count == 0) return std::unexpected(Misfit::skipped_hour);
  if (instants.count == 2 && style.repeated_hour == RepeatedHour::reject)
    return std::unexpected(Misfit::repeated_hour);
  return style.repeated_hour == RepeatedHour::later ? instants.later : instants.earlier;
}

Parsed parse_moment(std::string_view text, Kind kind, const MomentStyle& style) {
  MarksSeen unused;
  return parse_moment(text, kind, style, unused);
}

Parsed parse_moment(std::string_view text, Kind kind, const MomentStyle& style, MarksSeen& seen) {
  DateOrder order = style.order;
  if (style.pattern) {
    if (const auto moment = style.pattern->match(text)) return to_value(*moment, kind, style);
    if (order == DateOrder::undeclared) order = style.pattern->order();
  }
  auto moment = scan_any_spelling(text, kind, {order, style, seen});
  if (!moment) return std::unexpected(moment.error());
  if (moment->has_time == (kind == Kind::date) || (style.pattern && !style.pattern->is_iso()))
    moment->plain = false;
  return to_value(*moment, kind, style);
}

}  // namespace elek
