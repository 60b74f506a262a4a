// Tables in memory, which come and go by Arrow's C interface.
#pragma once

#include "format/reader.h"
#include "format/writer.h"

struct ArrowArrayStream;

namespace elek {

struct ArrowData;
using Data = std::shared_ptr<const ArrowData>;

// Reads the stream to its end, and releases it. `between` is called after each batch.
Data import_data(ArrowArrayStream* stream, const std::function<void()>& between);
// It copies no value.
void export_data(const Data& data, ArrowArrayStream* stream);

std::vector<Column> columns_of(const ArrowData& data);

// A row's line is its number, from 1.
std::unique_ptr<Reader> open_data(const Data& data, const ColumnNames& columns);
// Sets `data` when it is finished.
std::unique_ptr<Writer> open_data_writer(Data& data, std::vector<Column> columns);

}  // namespace elek
