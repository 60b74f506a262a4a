// MySQL and MariaDB, through MariaDB's connector.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <mariadb/mysql.h>

#include <charconv>
#include <ranges>

#include "base/interrupt.h"
#include "base/io/module.h"
#include "base/net/url.h"
#include "base/text.h"
#include "base/unicode.h"
#include "feeds/database/client.h"

namespace elek::database {
namespace {

std::string in_backticks(std::string_view name) {
  return '`' + replace_all(std::string(name), "`", "``") + '`';
}

// What is wrong with the way that the server spells a column's values.
enum class Quirk : std::uint8_t { none, bytes, bits, padded, single_precision, no_zone };

Quirk quirk_of(const MYSQL_FIELD& field) {
  constexpr unsigned binary_character_set = 63;
  if (field.type == MYSQL_TYPE_BIT) return Quirk::bits;
  if (field.type == MYSQL_TYPE_FLOAT) return Quirk::single_precision;
  if (field.type == MYSQL_TYPE_TIMESTAMP) return Quirk::no_zone;
  if ((field.flags & ZEROFILL_FLAG) != 0) return Quirk::padded;
  const bool is_string = field.type >= MYSQL_TYPE_TINY_BLOB || field.type == MYSQL_TYPE_VARCHAR;
  return is_string && field.charsetnr == binary_character_set ? Quirk::bytes : Quirk::none;
}

Type type_of(const MYSQL_FIELD& field) {
  const bool is_unsigned = (field.flags & UNSIGNED_FLAG) != 0;
  const auto scale = static_cast<int>(field.decimals);
  switch (field.type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_YEAR: return {Kind::integer};
    case MYSQL_TYPE_BIT: return field.length == 64 ? decimal_type(20, 0) : Type{Kind::integer};
    case MYSQL_TYPE_LONGLONG: return is_unsigned ? decimal_type(20, 0) : Type{Kind::integer};
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE: return {Kind::real};
    case MYSQL_TYPE_NEWDECIMAL:
      return decimal_type(static_cast<int>(field.length) - (scale > 0 ? 1 : 0) - (is_unsigned ? 0 : 1),
                          scale);
    case MYSQL_TYPE_DATE: return {Kind::date};
    case MYSQL_TYPE_TIME: return {Kind::time};
    case MYSQL_TYPE_DATETIME:
    case MYSQL_TYPE_TIMESTAMP: return {Kind::timestamp};
    case MYSQL_TYPE_JSON: return {Kind::json};
    default: return {Kind::text};
  }
}

void add_cell(CellLine& line, std::string_view text, Quirk quirk) {
  double wide = 0;
  switch (quirk) {
    case Quirk::none:
    case Quirk::bits: return line.add(text);
    case Quirk::bytes: return line.add(bytes_text(text));
    case Quirk::no_zone: return line.add(std::string(text) + "+00");
    case Quirk::padded:
      while (text.size() > 1 && text[0] == '0' && is_digit(text[1])) text.remove_prefix(1);
      return line.add(text);
    case Quirk::single_precision:
      std::from_chars(text.begin(), text.end(), wide);
      return line.add(fmt::to_string(static_cast<float>(wide)));
  }
}

class MysqlClient final : public Client {
 public:
  explicit MysqlClient(Address address) : address_(std::move(address)) {
    connect();
    // The server's init_connect may have changed the character set of the handshake.
    execute("SET NAMES utf8mb4");
    // A pause of the reader would end a result early, and so would a limit that the server sets for all.
    execute(
        fmt::format("SET time_zone = '+00:00', net_write_timeout = 3600, sql_select_limit = "
                    "18446744073709551615, sql_big_selects = 1, {} = 0",
                    mariadb_connection(handle_.get()) != 0 ? "max_statement_time" : "max_execution_time"));
    execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
  }

  // The first statement keeps ALTER and TRUNCATE out, and each later one has a snapshot of its own.
  std::vector<SourceColumn> begin(const Relation& relation) override {
    from_ =
        relation.query.empty()
            ? fmt::to_string(fmt::join(std::views::transform(name_parts(relation.table), in_backticks), "."))
            : relation.as_subquery();
    execute("START TRANSACTION READ ONLY");
    const Result result = start(fmt::format(
        "SELECT {} FROM {} LIMIT 0", relation.query.empty() ? readable_columns(relation) : "*", from_));
    std::vector<SourceColumn> columns;
    std::vector<std::string> spelt;
    quirks_.clear();
    for (const MYSQL_FIELD& field :
         std::span(mysql_fetch_fields(result.get()), mysql_num_fields(result.get()))) {
      using enum Extract::Spelling;
      const Quirk quirk = quirks_.emplace_back(quirk_of(field));
      const Type type = type_of(field);
      columns.push_back({{field.name, type.is_numeric()         ? number
                                      : quirk == Quirk::no_zone ? instant
                                                                : text},
                         type});
      // By itself, a FLOAT is printed with six digits, and a BIT comes as bytes or, if computed, as digits.
      spelt.push_back(fmt::format(fmt::runtime(quirk == Quirk::single_precision ? "{} + 0e0"
                                               : quirk == Quirk::bits           ? "CAST({} AS UNSIGNED)"
                                                                                : "{}"),
                                  in_backticks(field.name)));
    }
    select_ = fmt::format("SELECT {} FROM {}", fmt::join(spelt, ", "), from_);
    return columns;
  }

  void read(const std::string& condition, const OnRow& on_row) override {
    CellLine line;
    for_each_row(condition.empty() ? select_ : select_ + " WHERE " + condition,
                 [&](MYSQL_ROW row, const unsigned long* sizes) {
                   line.clear();
                   for (std::size_t index = 0; index < quirks_.size(); ++index)
                     row[index] == nullptr ? line.add_escaped(CellLine::null)
                                           : add_cell(line, {row[index], sizes[index]}, quirks_[index]);
                   on_row(line.view());
                 });
  }

  std::optional<Error> refusal_of_unseen(const std::string& column) override {
    if (from_.starts_with('(')) return std::nullopt;
    try {
      start(fmt::format("SELECT * FROM {} LIMIT 0", from_));
      return std::nullopt;
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::usage) throw;
    }
    return refusal(fmt::format("the source's user may read only some columns of {}, and not {}", from_,
                               in_quotes(column)),
                   fmt::format("run: GRANT SELECT ({}) ON {} TO {}", in_backticks(column), from_,
                               quote_text(address_.user)));
  }

  void end() override { execute("COMMIT"); }

  [[nodiscard]] std::string quoted(const std::string& column) const override { return in_backticks(column); }

  // A zero date is no place in the order.
  [[nodiscard]] std::string at_or_past(const std::string& column, const std::string& value,
                                       bool is_moment) const override {
    return fmt::format(
        fmt::runtime(is_moment
                         ? "{0} >= TIMESTAMP '{1}' OR {0} IS NULL OR {0} < TIMESTAMP '1000-01-01 00:00:00'"
                         : "{0} >= {1} OR {0} IS NULL"),
        in_backticks(column), value);
  }

  std::vector<CatalogueEntry> catalogue() override {
    std::vector<CatalogueEntry> tables;
    for_each_row(
        "SELECT c.table_name, c.column_name, k.ordinal_position, c.is_nullable FROM "
        "information_schema.columns c "
        "JOIN information_schema.tables t ON t.table_schema = c.table_schema AND t.table_name = c.table_name "
        "LEFT JOIN information_schema.key_column_usage k ON k.table_schema = c.table_schema AND k.table_name "
        "= c.table_name "
        "AND k.column_name = c.column_name AND k.constraint_name = 'PRIMARY' "
        "WHERE c.table_schema = database() AND t.table_type <> 'VIEW' ORDER BY 1, 3",
        [&](MYSQL_ROW row, const unsigned long*) {
          add_to_catalogue(tables, row[0], row[1], row[2] != nullptr, row[3] == std::string_view("NO"));
        });
    return tables;
  }

  std::vector<std::string> views() override {
    std::vector<std::string> names;
    for_each_row(
        "SELECT table_name FROM information_schema.tables WHERE table_schema = database() AND table_type = "
        "'VIEW' ORDER BY 1",
        [&](MYSQL_ROW row, const unsigned long*) { names.emplace_back(row[0]); });
    return names;
  }

  std::vector<ForeignKey> foreign_keys() override {
    std::vector<ForeignKey> keys;
    for_each_row(
        R"(SELECT table_name, referenced_table_name, constraint_name, column_name, referenced_column_name
           FROM information_schema.key_column_usage
           WHERE table_schema = database() AND referenced_table_schema = database() ORDER BY 1, 3, ordinal_position)",
        [&](MYSQL_ROW row, const unsigned long*) {
          add_to_foreign_keys(keys, {row[0], row[1], row[2], {row[3]}, {row[4]}});
        });
    return keys;
  }

 private:
  using Result = std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)>;

  [[nodiscard]] std::string option(const std::string& name, const std::string& usual = {}) const {
    const auto found = address_.options.find(name);
    return found != address_.options.end() ? found->second : usual;
  }

  [[nodiscard]] Error refusal(const std::string& message, const std::string& hint) const {
    return {ErrorKind::usage, message, {address_.name}, hint};
  }

  // SELECT * would leave out invisible columns, and fail for one that the user may not read.
  std::string readable_columns(const Relation& relation) {
    start(fmt::format("SELECT 1 FROM {} LIMIT 0", from_));
    std::vector<std::string> names;
    for_each_row("SHOW FULL COLUMNS FROM " + from_, [&](MYSQL_ROW row, const unsigned long*) {
      if (std::string_view(row[7]).contains("select") && !relation.leaves_out(row[0]))
        names.push_back(in_backticks(row[0]));
    });
    return names.empty() ? "*" : fmt::to_string(fmt::join(names, ", "));
  }

  void set_up_tls(const std::string& mode) {
    constexpr std::array<std::string_view, 4> modes{"disable", "prefer", "require", "verify-full"};
    constexpr std::array<std::string_view, 4> keys{"sslmode", "sslrootcert", "socket", "password"};
    for (const std::string& key : std::views::keys(address_.options))
      if (!std::ranges::contains(keys, key))
        throw refusal("the URL has an unknown option " + in_quotes(key), suggest(key, keys));
    if (!std::ranges::contains(modes, mode))
      throw refusal("the URL has an unknown sslmode", suggest(mode, modes));
    // Without an authority, the connector accepts any server on this machine.
    if (mode == "verify-full" && option("sslrootcert").empty())
      throw refusal("verify-full needs an authority", "add sslrootcert=FILE to the URL");
    const my_bool encrypts = mode != "disable" ? 1 : 0;
    const my_bool verifies = mode == "verify-full" ? 1 : 0;
    mysql_options(handle_.get(), MYSQL_OPT_SSL_ENFORCE, &encrypts);
    mysql_options(handle_.get(), MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies);
    if (verifies != 0) mysql_options(handle_.get(), MYSQL_OPT_SSL_CA, option("sslrootcert").c_str());
  }

  void connect() {
    const std::string mode = option("sslmode", option("sslrootcert").empty() ? "prefer" : "verify-full");
    set_up_tls(mode);
    constexpr unsigned connect_seconds = 10;
    constexpr unsigned read_seconds = 3600;
    constexpr unsigned off = 0;
    const std::string socket = option("socket");
    const unsigned protocol = socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET;
    mysql_options(handle_.get(), MYSQL_OPT_CONNECT_TIMEOUT, &connect_seconds);
    mysql_options(handle_.get(), MYSQL_OPT_READ_TIMEOUT, &read_seconds);
    mysql_options(handle_.get(), MYSQL_OPT_LOCAL_INFILE, &off);
    mysql_options(handle_.get(), MYSQL_OPT_PROTOCOL, &protocol);
    mysql_options(handle_.get(), MYSQL_SET_CHARSET_NAME, "utf8mb4");
    mysql_options(handle_.get(), MYSQL_PLUGIN_DIR, folder_of_modules().c_str());

    const auto [host, port] = HostAndPort(address_.host, 0);
    const auto unless_empty = [](const std::string& text) { return text.empty() ? nullptr : text.c_str(); };
    if (mysql_real_connect(handle_.get(), unless_empty(host), unless_empty(address_.user),
                           unless_empty(address_.password), unless_empty(address_.database),
                           static_cast<unsigned>(port), unless_empty(socket), 0) == nullptr)
      fail();
    if (mode != "disable" && mode != "prefer" && mysql_get_ssl_cipher(handle_.get()) == nullptr)
      throw refusal("the server offers no TLS", "turn it on there, or take sslmode out of the URL");
  }

  [[noreturn]] void fail() const {
    stop_if_interrupted();
    const unsigned code = mysql_errno(handle_.get());
    const std::string message = printable(mysql_error(handle_.get()));
    const std::string_view family = std::string_view(mysql_sqlstate(handle_.get())).substr(0, 2);
    const auto is_among = [&](std::initializer_list<unsigned> codes) {
      return std::ranges::contains(codes, code);
    };
    if (is_among({1045, 1130, 1698, 1820, 1862, 2059, 2061, 3118, 3159}) ||
        (code == 2026 && (message.contains("erif") || message.contains("not support"))))
      throw refusal(message,
                    "check the URL's user, password and sslmode; a password may also be given in MYSQL_PWD");
    if (is_among({1044, 1142, 1143}))
      throw refusal(message, fmt::format("run: GRANT SELECT ON {} TO {}",
                                         from_.empty() || from_.starts_with('(')
                                             ? in_backticks(address_.database) + ".*"
                                             : from_,
                                         quote_text(address_.user)));
    if (!is_among({1203, 1226}) && (family == "42" || family == "3D" || family == "22" || family == "21" ||
                                    family == "25" || is_among({1356, 1449})))
      throw refusal(message, "check the source's url, and its table or query");
    throw Error(ErrorKind::unavailable, message, {address_.name}, "run again when the server is up");
  }

  void execute(const std::string& sql) {
    if (mysql_real_query(handle_.get(), sql.data(), sql.size()) != 0) fail();
  }

  Result start(const std::string& sql) {
    execute(sql);
    Result result(mysql_use_result(handle_.get()), mysql_free_result);
    if (!result) fail();
    return result;
  }

  void for_each_row(const std::string& sql,
                    const std::function<void(MYSQL_ROW, const unsigned long*)>& visit) {
    const Result result = start(sql);
    try {
      while (MYSQL_ROW row = mysql_fetch_row(result.get())) visit(row, mysql_fetch_lengths(result.get()));
    } catch (...) {
      mariadb_cancel(handle_.get());  // or else all the rest would be read
      throw;
    }
    // A failure looks like the end.
    if (mysql_errno(handle_.get()) != 0) fail();
  }

  Address address_;
  std::unique_ptr<MYSQL, void (*)(MYSQL*)> handle_{mysql_init(nullptr), mysql_close};
  std::string from_;
  std::string select_;
  std::vector<Quirk> quirks_;
};

std::unique_ptr<Client> connect_to_mysql(const Address& address) {
  return std::make_unique<MysqlClient>(address);
}

}  // namespace

extern "C" const MysqlModule elek_module{connect_to_mysql};

}  // namespace elek::database
