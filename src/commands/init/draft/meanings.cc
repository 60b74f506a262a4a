#include "commands/init/draft/meanings.h"

#include <re2/re2.h>

#include <string>

#include "base/text.h"

namespace elek::meaning {
namespace {

// Finds one of the words anywhere in a name, with or without a number after it.
RE2 any_word(const std::string& words) { return {"(?:.*_)?(?:" + words + ")\\d*(?:_.*)?"}; }

RE2 last_word(const std::string& words) { return {"(?:.*_)?(?:" + words + ")_?\\d*"}; }

constexpr const char* people =
    "customer|client|user|member|employee|person|people|patient|student|contact|owner|author|buyer|guest|"
    "passenger|driver|subscriber|staff|holder|recipient|sender|manager|kunde";
constexpr const char* records =
    "order|invoice|transaction|txn|trans|payment|event|ticket|trip|ride|booking|reservation|message|record|"
    "row|entry|receipt|sale|purchase|refund|shipment|delivery|claim|case|request|call|visit|review|post|"
    "comment|"
    "tweet|log|reading|measurement|observation|incident|complaint|transfer|trade|click|item|line|detail|"
    "bestellung|bestell|rechnung|rechnungs|beleg|auftrag|auftrags";

std::string singular(std::string name) {
  if (name.ends_with("ies")) return name.replace(name.size() - 3, 3, "y");
  static const RE2 plural("(ss|x|ch|sh|us)es$|([^s])s$");
  RE2::Replace(&name, plural, R"(\1\2)");
  return name;
}

// The last word that says what a table's rows are: "item" in order_items_export.
std::string noun_of(std::string table) {
  static const RE2 filler(
      "(_(export|extract|dump|data|list|master|full|all|daily|weekly|monthly|latest|new|raw|snapshot|table|"
      "\\d+))+$");
  RE2::Replace(&table, filler, "");
  return singular(table.substr(table.rfind('_') + 1));
}

}  // namespace

bool is_a_code(std::string_view column) {
  static const RE2 anywhere = any_word(
      "zip|zip_?code|zcta|post_?code|postal|postal_?code|plz|postleitzahl|cep|pin_?code|\\w*fips|geoid|tract|"
      "insee|"
      "sku|ean|upc|gtin|isbn|issn|barcode|imei|ssn|iban|blz|cusip|naics");
  static const RE2 last = last_word(
      "code|cd|ids|icd|diag|kod|kodu|codigo|código|codice|(account|card|routing|serial|tracking|passport|"
      "house)_?(no|nr|"
      "num|number)");
  static const RE2 first("(code|cod|codigo|código|codice)_.*");
  return !is_money(column) && !is_of_an_event(column) &&
         (RE2::FullMatch(column, anywhere) || RE2::FullMatch(column, last) || RE2::FullMatch(column, first));
}

bool is_a_phone_number(std::string_view column) {
  static const RE2 names =
      last_word("((tele|cell)?phone|tel|telefon|telefono|mobile|fax|msisdn)(_?(no|nr|number|nummer))?");
  return RE2::FullMatch(column, names);
}

bool is_a_numbering(std::string_view column) {
  static const RE2 names =
      last_word("id|key|no|nr|ref|ver|version|release|section|chapter|clause|paragraph|item|wbs");
  return RE2::FullMatch(column, names);
}

bool is_money(std::string_view column) {
  static const RE2 names = any_word(
      "amount|amt|price|cost|revenue|balance|fee|fare|salary|tax|vat|discount|subtotal|profit|income|wage|"
      "rent|budget|spend|(contribution|donation|expense|charge|receipt)s?|paid|debit|credit|"
      "usd|eur|gbp|chf|betrag|preis|umsatz|saldo|montant|prix|importe|precio|importo|prezzo|tutar|fiyat|"
      "bedrag");
  static const RE2 others =
      last_word("id|key|code|no|nr|number|count|year|type|class|rate|pct|ratio|index|score|cents");
  return RE2::FullMatch(column, names) && !RE2::FullMatch(column, others);
}

bool is_a_coordinate(std::string_view column) {
  static const RE2 names = any_word("lat|latitude|lon|lng|long|longitude");
  return RE2::FullMatch(column, names);
}

bool is_a_measure(std::string_view column) {
  static const RE2 names = any_word(
      "area|weight|mass|height|width|depth|distance|speed|temp|"
      "temperature|"
      "pressure|humidity|density|rate|ratio|pct|percent|percentage|prob|probability|mean|avg|average|kwh|km|"
      "kg|"
      "hours|litres|liters");
  static const RE2 others = last_word("id|key|code|no|nr|number|count|year|type|class");
  return (is_a_coordinate(column) || RE2::FullMatch(column, names)) && !RE2::FullMatch(column, others);
}

bool is_of_an_event(std::string_view column) {
  static const RE2 names = any_word(
      "amount|amt|paid|payment|fee|fare|charge|debit|donation|spend|total|revenue|sales|sold|qty|quantity|"
      "units|count|reading|value|usage|"
      "consumption|"
      "kwh|temp|temperature|hours|clicks|views|betrag|umsatz|menge|montant|importe|tutar");
  return RE2::FullMatch(column, names);
}

bool is_a_duration(std::string_view column) {
  static const RE2 names =
      any_word("duration|length|elapsed|runtime|pace|lap|split|ratio|score|min|minutes|hours|dauer");
  return RE2::FullMatch(column, names);
}

bool is_a_period(std::string_view column) {
  static const RE2 names("period|year_?month|month|quarter|week|year");
  return RE2::FullMatch(column, names);
}

bool is_a_stamp(std::string_view column) {
  static const RE2 names("updated|modified|changed|last|export|extract|load|sync");
  return RE2::PartialMatch(column, names);
}

bool describes_a_thing(std::string_view column) {
  static const RE2 names = last_word("\\w*name|title|description|label|e_?mail|bezeichnung|nom|nombre");
  return RE2::FullMatch(column, names);
}

bool names_goods(std::string_view column) {
  static const RE2 names("(sku|ean|upc|gtin|isbn|product|item|article|artikel)(_?(id|code|no|nr|name))?");
  return RE2::FullMatch(column, names);
}

bool is_a_date(std::string_view column) {
  static const RE2 names = last_word("date|day|dt|datum|fecha|tarih|on");
  return RE2::FullMatch(column, names);
}

bool is_a_count(std::string_view column) {
  static const RE2 names = any_word(
      "n|num|number|count|qty|quantity|rank|index|year|yr|quarter|month|week|day|hour|minute|period|id|key|"
      "no|nr|column");
  return RE2::FullMatch(column, names) || column.ends_with("id");
}

bool is_a_line_number(std::string_view column) {
  static const RE2 names(
      "(.*_)?((line|item|position|pos|seq)s?_?(id|no|nr|num|number)|line|position|pos|seq)");
  return RE2::FullMatch(column, names);
}

Id id_kind(std::string_view column, std::string_view table) {
  static const RE2 plain("(unique_|object_?)?(id|uuid|guid|key|pk)");
  static const RE2 with_noun("(.+)_(?:id|uuid|guid|key|code|no|nr|num|number|ref)");
  static const RE2 joined("(.+?)(?:id|no|nr|nummer)");
  static const RE2 alone("code|sku|isbn\\d*|ean\\d*|gtin|upc|vin|iata|icao|ticker|symbol|e_?mail|username");
  static const RE2 record = last_word(records);
  static const RE2 party = last_word(std::string(people) + "|product|account|store|shop|meter|sensor|device");
  if (RE2::FullMatch(column, plain)) return Id::plain;
  if (RE2::FullMatch(column, alone)) return Id::of_a_subject;
  const std::string rows = noun_of(std::string(table));
  std::string noun;
  const bool is_apart = RE2::FullMatch(column, with_noun, &noun);
  if (!is_apart && !RE2::FullMatch(column, joined, &noun)) return Id::none;
  // A row's number is the same in tomorrow's file.
  if (noun == "row" && !column.ends_with("id")) return Id::none;
  if (noun_of(noun) == rows) return Id::of_the_table;
  // An order is a sale, but it may have several payments or items.
  if (RE2::FullMatch(noun, record))
    return RE2::FullMatch(rows, record) && rows != "sale" && rows != "record" ? Id::of_a_subject
                                                                              : Id::of_a_record;
  return is_apart || RE2::FullMatch(noun, party) ? Id::of_a_subject : Id::none;
}

bool may_list_things(std::string_view table) {
  static const RE2 record(records);
  return !RE2::FullMatch(noun_of(std::string(table)), record);
}

bool is_personal(const Column& column) {
  static const RE2 texts =
      last_word(std::string("e_?mail(_?address)?|(first|last|full|given|family|middle|maiden|sur|fore|user)_?"
                            "name|vorname|nachname|"
                            "diagnosis|religion|ethnicity|sexual_orientation|nick(name)?|ip(_?addr(ess)?)?|"
                            "street(_?address)?|address(_?line)?|strasse|straße|(") +
                people + ")s?_?name");
  static const RE2 any_type = last_word(
      "ssn|social_security(_number)?|passport(_?(no|number))?|iban|(credit_?)?card_?(no|number)|national_id|"
      "tax_id|"
      "birth_?(date|day)|date_of_birth|dob|geburtsdatum");
  const Kind kind = column.type.kind;
  return (kind == Kind::text && (RE2::FullMatch(column.name, texts) || is_a_phone_number(column.name))) ||
         (kind != Kind::boolean && RE2::FullMatch(column.name, any_type));
}

bool is_a_role(std::string_view column) {
  static const RE2 names =
      last_word(std::string(people) + "|by|who|assignee|agent|rep|player|doctor|teacher");
  return RE2::FullMatch(column, names);
}

bool lists_people(std::string_view table) {
  static const RE2 names(people);
  return RE2::FullMatch(noun_of(std::string(table)), names);
}

bool may_name_people(std::string_view column) {
  static const RE2 names = last_word("\\w*name|login");
  return is_a_role(column) || RE2::FullMatch(column, names);
}

}  // namespace elek::meaning
