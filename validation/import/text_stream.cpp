#include "validation/import/text_stream.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <zlib.h>

#include "models/formats/csv.hpp"
#include "models/formats/file_text.hpp"
#include "models/formats/input_error.hpp"

namespace acksim::validation {
namespace {

constexpr unsigned kBlockBytes = 1 << 20;
constexpr std::size_t kLongestLine = std::size_t{1} << 30;  // Flower's reply is one.
constexpr std::uint64_t kMostStreamedBytes = std::uint64_t{32} << 30;

/// Celery colours its logs and replies on a terminal, such as that of `docker exec -t`.
void remove_colours(std::string& text, std::size_t from) {
  constexpr std::string_view kOpening = "\x1b[";
  std::size_t kept = text.find(kOpening, from);
  if (kept == std::string::npos) return;
  for (std::size_t at = kept; at < text.size(); ++at) {
    const bool opens = text.compare(at, kOpening.size(), kOpening) == 0;
    const std::size_t end = opens ? text.find_first_not_of("0123456789;", at + kOpening.size()) : text.size();
    if (end < text.size() && text[end] == 'm') {
      at = end;
    } else {
      text[kept++] = text[at];
    }
  }
  text.resize(kept);
}

/// Text that was copied from a web page or a chat has no-break spaces.
void make_spaces_plain(std::string& text, std::size_t from) {
  if (text.find("\u00a0", from) != std::string::npos)
    text.replace(from, std::string::npos, boost::replace_all_copy(text.substr(from), "\u00a0", " "));
}

/// Just past the last line end, or 0. A carriage return at the very end may be half of one.
std::size_t end_of_lines(std::string_view text) {
  const std::size_t feed = text.rfind('\n');
  return 1 + (feed != std::string_view::npos ? feed : text.substr(0, text.size() - 1).rfind('\r'));
}

void refuse_other_archives(std::string_view opening, const std::filesystem::path& path) {
  for (const std::string_view mark : {"BZh9", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd", "PK\x03\x04"}) {
    if (opening.starts_with(mark))
      throw InputError{{path.string()}, "the file is packed, but not with gzip", "unpack it first"};
  }
}

}  // namespace

void TextStream::Close::operator()(gzFile_s* file) const { gzclose(file); }

TextStream::TextStream(std::filesystem::path path) : path_(std::move(path)) { open(); }

TextStream::TextStream(const Source& source) : path_(source.path), piece_(source.text) {
  if (!source.is_whole) open();
}

void TextStream::open() {
  file_.reset(gzopen(path_.c_str(), "rb"));
  if (!file_) {
    throw InputError{
        {path_.string()}, "cannot read it: " + std::generic_category().message(errno), "check the path"};
  }
  read_block();
  refuse_other_archives(buffer_, path_);
  remove_byte_order_mark(buffer_, path_);
  begun_line_.swap(buffer_);
  advance(0);
}

void TextStream::read_block() {
  const std::size_t size = buffer_.size();
  buffer_.resize(size + kBlockBytes);
  const int count = gzread(file_.get(), &buffer_[size], kBlockBytes);
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_ERRNO) {
    throw InputError{
        {path_.string()}, "cannot read it: " + std::generic_category().message(errno), "check the path"};
  }
  if (error != Z_OK)
    throw InputError{{path_.string()}, "the packed file is cut off or damaged", "copy it again"};
  buffer_.resize(size + static_cast<std::size_t>(count));
  bytes_read_ += static_cast<std::uint64_t>(count);
  if (bytes_read_ > kMostStreamedBytes || buffer_.size() > kLongestLine) {
    throw InputError{{path_.string()},
                     "the file is larger than the limit of 32 GiB, or one of its lines than 1 GiB",
                     "use a shorter one"};
  }
  if (std::error_code unknown; buffer_.size() > kMostPipedBytes && !is_regular_file(path_, unknown)) {
    throw InputError{{path_.string()},
                     fmt::format("the file is larger than the limit of {} MiB", kMostPipedBytes >> 20U),
                     "use a shorter one"};
  }
  if (gzeof(file_.get()) != 0) file_.reset();
}

std::string_view TextStream::advance(std::size_t used) {
  lines_dropped_ += line_at(piece_, used) - 1;
  if (!file_ && begun_line_.empty()) return piece_ = piece_.substr(used);
  buffer_.erase(0, used);
  const std::size_t kept = buffer_.size();
  buffer_ += begun_line_;
  std::size_t end = 0;
  while (file_ && end == 0) {
    const std::size_t searched = buffer_.size();
    read_block();
    end = end_of_lines(std::string_view{buffer_}.substr(searched));
    end += end == 0 ? 0 : searched;
  }
  if (!file_) end = buffer_.size();
  begun_line_.assign(buffer_, end);
  buffer_.resize(end);
  remove_colours(buffer_, kept);
  make_spaces_plain(buffer_, kept);
  return piece_ = buffer_;
}

bool TextStream::next() {
  if (is_last()) return false;
  advance(piece_.size());
  return true;
}

std::int64_t TextStream::line_of(std::size_t offset) const {
  return lines_dropped_ + line_at(piece_, offset);
}

std::string TextStream::rest(std::size_t limit) {
  std::string text{piece_};
  while (next()) {
    if (text.size() + piece_.size() > limit) {
      throw InputError{{path_.string()},
                       fmt::format("the file is larger than the limit of {} MiB", limit >> 20U),
                       "use a shorter one"};
    }
    text += piece_;
  }
  return text;
}

}  // namespace acksim::validation
