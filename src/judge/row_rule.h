#pragma once

#include "judge/verdict.h"
#include "spec/settings.h"

namespace elek {

// For a message: `: a is "1", b is null`.
std::string values_read(std::span<const std::size_t> read, std::span<const Column> columns,
                        const Chunk& chunk, std::size_t row);

void apply_rule(const RowRule& rule, const Chunk& chunk, const TableContract& table, Verdict& verdict);

}  // namespace elek
