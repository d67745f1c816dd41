#include "study/sweep/write.hpp"

#include <fstream>
#include <utility>

#include <fmt/format.h>

#include "study/run/table_writer.hpp"
#include "study/sweep/encoding.hpp"

namespace acksim {
namespace {

constexpr std::size_t kBatchBytes = 1 << 19;

std::unique_ptr<Encoding> encoding_for(text::Format format, const SweepHeader& header) {
  return format == text::Format::Json ? json_encoding(header) : csv_encoding(header);
}

/// Output that is under way.
struct Stream {
  const Encoding* encoding;
  const TextSink* sink;
  const CellKeeper* keep;
  std::size_t first_cell;
  bool has_head = false;
  bool has_cells = false;

  void write(std::string_view text) {
    // Held back until now, so that an error in the first cell leaves no output at all.
    if (!std::exchange(has_head, true)) (*sink)(encoding->head() + '\n');
    (*sink)(text);
  }
};

class EncodedBatch final : public CellBatch {
 public:
  /// Reserving one fixed size avoids copies, and lets the allocator reuse the pages.
  explicit EncodedBatch(Stream& stream) : stream_(&stream) { text_.reserve(kBatchBytes); }

  void add(CellResult&& result) override {
    stream_->encoding->add_cell(text_, result, result.index == stream_->first_cell);
    whole_ = text_.size();
    if (*stream_->keep) kept_.push_back(std::move(result));
  }

  void deliver() override {
    if (whole_ == 0) return;
    stream_->write(std::string_view{text_}.substr(0, whole_));
    stream_->has_cells = true;
    for (CellResult& result : kept_) (*stream_->keep)(std::move(result));
  }

 private:
  Stream* stream_;
  std::string text_;
  std::size_t whole_ = 0;  // A cell that throws leaves part of a line behind this.
  std::vector<CellResult> kept_;
};

RunSummary stream_cells(const Document& document, const RunOptions& options, Stream stream) {
  try {
    RunSummary summary =
        run_batches(document, options, [&] { return std::make_unique<EncodedBatch>(stream); });
    stream.write(stream.encoding->foot(stream.has_cells, !summary.interrupted));
    return summary;
  } catch (const InputError&) {
    if (stream.has_head) stream.write(stream.encoding->foot(stream.has_cells, false));
    throw;
  }
}

RunSummary tabulate(const Document& document, const RunOptions& options, TableWriter table,
                    const CellKeeper& keep) {
  try {
    RunSummary summary = run_cells(document, options, [&](CellResult&& result) {
      if (keep) keep(CellResult{result});
      table.add(std::move(result));
    });
    table.finish();
    return summary;
  } catch (const InputError&) {
    table.finish();
    throw;
  }
}

/// What a file already holds of a run.
struct Stored {
  std::uintmax_t bytes = 0;  // Worth keeping.
  std::size_t cells = 0;
  std::size_t unmet = 0;
};

bool begins_with_line(const std::filesystem::path& path, const std::string& expected) {
  std::ifstream file{path, std::ios::binary};
  std::string line(expected.size() + 1, '\0');
  file.read(line.data(), std::ssize(line));
  return line == expected + '\n';
}

/// Whether the line under a head of one line is this encoding's first cell.
bool has_first_cell(const std::filesystem::path& path, const Encoding& encoding, CellRange range) {
  std::ifstream file{path, std::ios::binary};
  std::string line;
  return std::getline(file, line) && std::getline(file, line) &&
         !encoding.cell_in(line + '\n', range.first).empty();
}

Stored read_stored(const std::filesystem::path& path, const Encoding& encoding, CellRange range) {
  std::ifstream file{path, std::ios::binary};
  const auto refusal = [&](std::size_t line) {
    return InputError{{path.string(), static_cast<std::int64_t>(line)},
                      "this is not what this run writes: it comes from another scenario, release, shard or "
                      "set of options, or it was saved by another program",
                      "repeat the earlier command exactly, or name a new file"};
  };
  const std::string head = encoding.head() + '\n';
  std::string line(head.size(), '\0');
  line.resize(static_cast<std::size_t>(file.read(line.data(), std::ssize(line)).gcount()));
  if (!head.starts_with(line)) throw refusal(1);
  if (line != head) return {};

  Stored stored{.bytes = head.size()};
  for (std::uintmax_t offset = stored.bytes; std::getline(file, line); offset += line.size()) {
    const bool cut_off = file.eof();
    if (!cut_off) line += '\n';
    const std::size_t index = range.first + stored.cells;
    const std::string_view cell = index < range.last ? encoding.cell_in(line, index) : "";
    if (cell.empty()) {
      const bool is_foot = line == encoding.foot(false, true) || line == encoding.foot(false, false);
      if (cut_off || (is_foot && file.peek() == std::ifstream::traits_type::eof())) break;
      throw refusal(stored.cells + 2);
    }
    stored.bytes = offset + cell.size();
    stored.unmet += encoding.shows_miss(line, index) ? 1 : 0;
    ++stored.cells;
  }
  return stored;
}

}  // namespace

RunSummary write_results(const Document& document, const RunOptions& options,
                         const Presentation& presentation, const TextSink& sink, const CellKeeper& keep) {
  const SweepHeader found = sweep_header(document, options);
  if (text::is_for_people(presentation.format)) {
    return tabulate(document, options,
                    TableWriter{document, options, sink, presentation.explain_command,
                                text::style_of(presentation.format)},
                    keep);
  }
  const auto encoding = encoding_for(presentation.format, found);
  return stream_cells(document, options, {encoding.get(), &sink, &keep, options.cells.first});
}

RunSummary resume_results(const Document& document, const RunOptions& options, text::Format format,
                          const std::filesystem::path& path) {
  const SweepHeader current = sweep_header(document, options);
  const SweepHeader earlier = sweep_header_of_0_1(document, options);
  const CellRange range = options.cells.within(current.cell_count);
  GrowingFile file{path, document.input_files()};
  auto encoding = encoding_for(format, current);
  // Under --metrics both releases can write the same columns. The first cell then tells them apart.
  if (auto old = encoding_for(format, earlier);
      begins_with_line(path, old->head()) &&
      (old->head() != encoding->head() || has_first_cell(path, *old, range)))
    encoding = std::move(old);
  const Stored stored = read_stored(path, *encoding, range);
  file.keep_only(stored.bytes);

  RunOptions rest = options;
  rest.cells = {range.first + stored.cells, range.last};
  if (options.progress)
    rest.progress = [&](double done) { options.progress(static_cast<double>(stored.cells) + done); };
  const TextSink sink = [&](std::string_view text) { file.append(text); };
  const CellKeeper keep_none;
  RunSummary summary = stream_cells(
      document, rest, {encoding.get(), &sink, &keep_none, range.first, stored.bytes > 0, stored.cells > 0});
  summary.finished += stored.cells;
  summary.unmet += stored.unmet;
  return summary;
}

text::Format format_by_extension(const std::filesystem::path& path) {
  const std::string extension = path.extension().string();
  if (same_letters(extension, ".json")) return text::Format::Json;
  return same_letters(extension, ".csv") ? text::Format::Csv : text::Format::Table;
}

std::string render_results(const Document& document, const RunOptions& options, text::Format format,
                           std::span<const CellResult> results) {
  std::string out;
  if (text::is_for_people(format)) {
    TableWriter table{
        document, options, [&](std::string_view text) { out += text; }, {}, text::style_of(format)};
    for (const CellResult& result : results) table.add(result);
    table.finish();
    return out;
  }
  const SweepHeader found = sweep_header(document, options);
  const auto encoding = encoding_for(format, found);
  out = encoding->head() + '\n';
  for (const CellResult& result : results) encoding->add_cell(out, result, &result == results.data());
  return out +
         encoding->foot(!results.empty(), results.size() == options.cells.within(found.cell_count).size());
}

}  // namespace acksim
