#pragma once

#include <string_view>

#include <boost/spirit/home/x3.hpp>

#include "validation/import/events/report.hpp"

namespace acksim::validation {

/// Takes "name[id]" or "name(id)" off the front of the text.
inline bool take_task(std::string_view& text, char open, char close, Report& report) {
  namespace x3 = boost::spirit::x3;
  const auto into = [](std::string_view& field) {
    return [&field](auto& context) { field = {x3::_attr(context).begin(), x3::_attr(context).end()}; };
  };
  const char* position = text.data();
  const char* const end = text.data() + text.size();
  if (!x3::parse(position, end,
                 x3::raw[+(x3::char_ - open)][into(report.task)] >> open >>
                     x3::raw[+(x3::char_ - close - ' ')][into(report.id)] >> close >> *x3::lit(' '))) {
    return false;
  }
  text = {position, end};
  return true;
}

}  // namespace acksim::validation
