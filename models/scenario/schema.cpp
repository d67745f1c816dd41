#include "models/scenario/schema.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/scenario/declarations.hpp"

namespace acksim {
namespace {

using Schema = nlohmann::ordered_json;

// The syntax that has no declarations: the forms refer to these.
constexpr const char* kDefinitions = R"json({
  "time": {
    "type": "string",
    "pattern": "^\\s*[+-]?([0-9.]+(e[+-]?[0-9]+)?\\s*(us|µs|ms|s|m|min|h|d)\\s*)+$",
    "examples": ["200ms", "1.5s", "1h30m"]
  },
  "column": {
    "description": "A column of a CSV file, in order.",
    "type": "object",
    "properties": {
      "file": {"type": "string"},
      "column": {"type": "string"},
      "unit": {"enum": ["us", "ms", "s", "m", "h", "d"], "default": "s"}
    },
    "required": ["file"],
    "additionalProperties": false
  },
  "distribution": {
    "type": "object",
    "properties": {
      "exponential": {"$ref": "#/$defs/time"},
      "uniform": {"type": "array", "items": {"$ref": "#/$defs/time"}, "minItems": 2, "maxItems": 2},
      "lognormal": {
        "type": "object",
        "properties": {"median": {"$ref": "#/$defs/time"}, "p95": {"$ref": "#/$defs/time"}},
        "required": ["median", "p95"],
        "additionalProperties": false
      },
      "mixture": {"type": "array", "items": {"$ref": "#/$defs/part"}, "minItems": 1},
      "histogram": {
        "type": "object",
        "properties": {
          "bounds": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"$ref": "#/$defs/column"}]},
          "counts": {"anyOf": [{"type": "array", "items": {"type": "number"}}, {"$ref": "#/$defs/column"}]},
          "cumulative": {"type": "boolean", "default": false}
        },
        "required": ["bounds", "counts"],
        "additionalProperties": false
      },
      "samples": {"type": ["string", "array"], "items": {"$ref": "#/$defs/time"}}
    },
    "minProperties": 1,
    "additionalProperties": false
  },
  "times": {
    "anyOf": [
      {"$ref": "#/$defs/time"},
      {"enum": ["never", "none"]},
      {"$ref": "#/$defs/distribution"},
      {"type": "array", "items": {"$ref": "#/$defs/times"}, "minItems": 1}
    ]
  },
  "stage": {
    "anyOf": [
      {"const": "burst"},
      {
        "type": "object",
        "properties": {
          "every": {"$ref": "#/$defs/time"},
          "poisson": {"type": "string", "examples": ["24/s", "100/m"]},
          "at": {
            "anyOf": [
              {"$ref": "#/$defs/time"},
              {"type": "array", "items": {"$ref": "#/$defs/time"}},
              {"$ref": "#/$defs/column"}
            ]
          },
          "burst": {"anyOf": [{"type": "integer", "minimum": 0}, {"const": "none"}]},
          "profile": {"type": "string"},
          "pause": {"$ref": "#/$defs/time"},
          "schedule": {"type": ["string", "number", "array"], "examples": ["5m", "30 4 * * mon-fri"]},
          "count": {"type": "integer", "minimum": 0},
          "for": {"anyOf": [{"$ref": "#/$defs/time"}, {"const": "never"}]}
        },
        "minProperties": 1,
        "additionalProperties": false
      }
    ]
  },
  "axes": {
    "type": "object",
    "additionalProperties": {"anyOf": [{"type": ["array", "string"]}, {"$ref": "#/$defs/axes"}]}
  },
  "bounds": {
    "type": "object",
    "additionalProperties": {"anyOf": [{"type": ["number", "string"]}, {"$ref": "#/$defs/bounds"}]}
  }
})json";

constexpr const char* kDocumentProperties = R"json({
  "extends": {"description": "A scenario file, of which this one changes only the keys that it names.", "type": "string"},
  "cases": {
    "description": "Named variants, in order.",
    "type": "array",
    "items": {
      "type": "object",
      "properties": {"name": {"type": "string"}, "set": {"type": "object"}, "expect": {"$ref": "#/$defs/bounds"}},
      "required": ["name"],
      "additionalProperties": false
    }
  },
  "sweep": {"description": "PATH = [values] or a range: every combination, for every case.", "$ref": "#/$defs/axes"},
  "expect": {"description": "Bounds on the means of metrics.", "$ref": "#/$defs/bounds"},
  "tune": {
    "description": "The question for acksim tune.",
    "type": "object",
    "properties": {
      "minimize": {"type": ["string", "array"], "items": {"type": "string"}},
      "maximize": {"type": ["string", "array"], "items": {"type": "string"}},
      "vary": {"$ref": "#/$defs/axes"},
      "require": {"$ref": "#/$defs/bounds"},
      "faults": {"type": "integer", "minimum": 0, "maximum": 3, "default": 1}
    },
    "additionalProperties": false
  }
})json";

Schema schema_definitions() {
  Schema definitions = Schema::parse(kDefinitions);
  definitions["distribution"]["properties"].update(definitions["column"]["properties"]);
  Schema part = definitions["distribution"];
  part["properties"]["time"] = {{"$ref", "#/$defs/times"}};
  part["properties"]["weight"] = {{"type", "number"}, {"minimum", 0}};
  part["required"] = {"weight"};
  definitions["part"] = part;
  return definitions;
}

Schema any_of(Schema one, Schema other) {
  return {{"anyOf", Schema::array({std::move(one), std::move(other)})}};
}

void allow_pasted(const reading::PastedTable& table, Schema& schema) {
  for (const reading::PastedKeys& keys : table.rows()) {
    if (keys.harmless.empty()) continue;
    for (const std::string_view name : reading::split_words(keys.names)) {
      const bool is_prefix = name.ends_with('*');
      const std::string key =
          is_prefix ? fmt::format("^{}", name.substr(0, name.size() - 1)) : std::string{name};
      schema[is_prefix ? "patternProperties" : "properties"][key] = {
          {"description", keys.harmless == "*" ? "It changes no outcome." : "Only its default is modelled."}};
    }
  }
}

Schema section_schema(const reading::Section& section);

Schema value_schema(const reading::Field& field) {
  if (field.section == nullptr) return Schema::parse(field.shape().schema);
  Schema table = section_schema(*field.section);
  switch (field.nesting) {
    case reading::Nesting::Table: return table;
    case reading::Nesting::List: return {{"type", "array"}, {"items", table}};
    case reading::Nesting::ByName: return {{"type", "object"}, {"additionalProperties", table}};
    case reading::Nesting::None: break;
  }
  Schema other = Schema::parse(field.shape().schema);
  if (other.value("type", "") == "array") other["items"] = table;
  return any_of(std::move(other), table);
}

Schema section_schema(const reading::Section& section) {
  Schema schema{{"type", "object"}, {"properties", Schema::object()}, {"additionalProperties", false}};
  for (const reading::Field& field : section.fields()) {
    const std::string key{field.key};
    Schema property{{"description", field.help}};
    property.update(field.is_optional ? any_of(value_schema(field), {{"const", "none"}})
                                      : value_schema(field));
    if (const reading::Written value = section.plain_default(field)) property["default"] = as_json(*value);
    if (field.is_required) schema["required"].push_back(key);
    schema["properties"][key] = property;
  }
  if (!section.translated_names.empty())
    schema["patternProperties"][std::string{section.translated_names}] = {
        {"description", "Another name for a key."}};
  if (section.pasted() != nullptr) allow_pasted(*section.pasted(), schema);
  return schema;
}

/// Moves what tables require into a schema of its own. A list replaces the other file's whole, so its items
/// keep theirs.
Schema take_demands(Schema& table) {
  Schema demands = Schema::object();
  if (!table.is_object()) return demands;
  if (table.contains("required")) demands["required"] = table["required"];
  table.erase("required");
  const auto take = [&](const Schema::json_pointer& place) {
    if (Schema inner = take_demands(table[place]); !inner.empty()) demands[place] = std::move(inner);
  };
  if (table.contains("additionalProperties")) take(Schema::json_pointer{"/additionalProperties"});
  if (table.contains("properties")) {
    for (const auto& property : table["properties"].items())
      take(Schema::json_pointer{"/properties"} / property.key());
  }
  // Only one of the forms of a value is a table, and the others pass what is demanded of that.
  if (table.contains("anyOf")) {
    for (Schema& form : table["anyOf"]) demands.update(take_demands(form));
  }
  return demands;
}

}  // namespace

std::string scenario_schema() {
  Schema schema{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "acksim scenario"}};
  schema.update(section_schema(reading::scenario_section()));
  // A file that extends another may leave any key to that one.
  Schema demands = take_demands(schema);
  schema["if"] = {{"required", {"extends"}}};
  schema["else"] = std::move(demands);
  schema["properties"].update(Schema::parse(kDocumentProperties));
  schema["$defs"] = schema_definitions();
  return schema.dump(2) + '\n';
}

}  // namespace acksim
