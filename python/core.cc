// Binds the facade. Reports cross as JSON, and rows by Arrow's C interface; the package gives both their
// types.
#include <arrow/c/abi.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <future>

#include "api/memory.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "base/version.h"

namespace {

namespace nb = nanobind;
namespace api = elek::api;

constexpr const char* stream_capsule = "arrow_array_stream";

struct Rows {
  api::Data data;
};

// An exit code and a report.
using Answer = std::pair<int, std::string>;

Answer answer_of(const elek::Report& report) {
  return {std::to_underlying(api::exit_of(report)), api::to_json(report)};
}

// Python runs its signal handlers only on its main thread, so the work goes to another.
auto interruptible(const auto& work) {
  auto result = std::async(std::launch::async, work);
  const auto is_done = [&](auto patience) {
    const nb::gil_scoped_release unlocked;
    return result.wait_for(patience) == std::future_status::ready;
  };
  while (!is_done(std::chrono::milliseconds(20))) {
    if (PyErr_CheckSignals() == 0) continue;
    const nb::error_scope raised;
    elek::request_interrupt();
    while (!is_done(std::chrono::seconds(1))) {
    }
    elek::clear_interrupt();
    break;
  }
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  return result.get();
}

void import_rows(Rows* rows, const nb::object& source) {
  const nb::object capsule = source.attr("__arrow_c_stream__")();
  auto* stream = static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), stream_capsule));
  if (stream == nullptr) throw nb::python_error();
  const nb::gil_scoped_release unlocked;
  new (rows) Rows{api::import_data(stream, [] {
    const nb::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  })};
}

nb::capsule export_rows(const Rows& rows, const nb::object& /*requested_schema*/) {
  nb::capsule capsule(new ArrowArrayStream{}, stream_capsule, [](void* pointer) noexcept {
    const std::unique_ptr<ArrowArrayStream> stream(static_cast<ArrowArrayStream*>(pointer));
    if (stream->release != nullptr) stream->release(stream.get());
  });
  api::export_data(rows.data, static_cast<ArrowArrayStream*>(capsule.data()));
  return capsule;
}

void bind_shards(nb::module_& module) {
  using Example = std::tuple<std::string, std::string, std::string, std::int64_t>;
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<api::ShardedCheck>(module, "Shards")
      .def("__init__", [](api::ShardedCheck* self, const std::string& name, const std::string& contract,
                          const std::string& tables,
                          int doubts) { new (self) api::ShardedCheck({name, contract}, tables, doubts); })
      .def(
          "judge",
          [](api::ShardedCheck& self, const Rows& rows, bool stored) {
            return Rows{self.judge(rows.data, stored)};
          },
          Unlocked())
      .def(
          "settle",
          [](api::ShardedCheck& self, const Rows& notes, bool is_last) {
            return Rows{self.settle(notes.data, is_last)};
          },
          Unlocked())
      .def_static("doubts_in", &api::ShardedCheck::doubts_in)
      .def("conclude",
           [](const api::ShardedCheck& self, const Rows& sample,
              const std::map<std::string, std::int64_t>& counts, const std::vector<Example>& examples) {
             std::vector<elek::ReasonCount> reasons;
             reasons.reserve(examples.size());
             for (const auto& [column, rule, message, rows] : examples)
               reasons.push_back({{column, rule, message}, "data", 0, rows});
             return answer_of(self.conclude(sample.data, counts, reasons));
           });
  module.def("in_arrival_order", [](std::vector<std::string> names) {
    std::ranges::sort(
        names, [](const std::string& a, const std::string& b) { return elek::compare_names(a, b) < 0; });
    return names;
  });
}

}  // namespace

NB_MODULE(_core, module) {
  module.attr("version") = std::string(elek::version());
  module.def("shut_down", api::shut_down);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const elek::Error& error) {
      const auto [code, json] = answer_of({.error = error});
      const nb::object raised = nb::module_::import_("elek._results").attr("error_of")(code, json);
      PyErr_SetObject(raised.type().ptr(), raised.ptr());
    }
  });

  nb::class_<Rows>(module, "Rows")
      .def("__init__", import_rows)
      .def("__arrow_c_stream__", export_rows, nb::arg("requested_schema") = nb::none());

  module.def("check", [](const std::string& contract, const std::string& table, const api::Settings& settings,
                         const std::vector<std::string>& files, const std::optional<Rows>& rows) {
    const api::Checked checked = interruptible(
        [&] { return api::check_rows({contract, table, files, settings}, rows.value_or(Rows{}).data); });
    return std::tuple(
        Answer(std::to_underlying(api::exit_of_check(checked.report)), api::to_json(checked.report)),
        Rows{checked.accepted}, Rows{checked.rejected});
  });
  module.def("compute",
             [](const std::vector<std::pair<std::string, Rows>>& inputs, const std::string& chain) {
               std::vector<std::pair<std::string, api::Data>> tables;
               tables.reserve(inputs.size());
               for (const auto& [name, rows] : inputs) tables.emplace_back(name, rows.data);
               const api::Computed computed = interruptible([&] { return api::compute(tables, chain); });
               return std::pair(answer_of(computed.report), Rows{computed.rows});
             });
  bind_shards(module);
}
