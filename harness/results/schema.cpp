#include "harness/results/schema.hpp"

#include "harness/model/run.hpp"

namespace clrig {
namespace {

Json with(Json schema, const char* key, Json value) {
  schema[key] = std::move(value);
  return schema;
}

Json of_type(Json type) {
  return with(Json::object(), "type", std::move(type));
}

template <class T>
Json schema_of();

// Follows decode(): only optional members and containers may be absent, and unknown keys are allowed.
template <class T>
Json struct_schema() {
  Json schema = of_type("object");
  schema["required"] = Json::array();
  const T example{};
  T::fields(example, [&]<class Member>(const char* key, const Member& /*member*/) {
    schema["properties"][key] = schema_of<Member>();
    if (!json_detail::Optional<Member> && !json_detail::List<Member> && !json_detail::Map<Member>)
      schema["required"].push_back(key);
  });
  return schema;
}

Json or_null(Json schema) {
  schema["type"] = Json::array({schema["type"], "null"});
  if (schema.contains("enum")) schema["enum"].push_back(nullptr);
  return schema;
}

template <class T>
Json schema_of() {
  if constexpr (NamedEnum<T>) {
    return with(of_type("string"), "enum", names_of(T{}));
  } else if constexpr (std::is_same_v<T, bool>) {
    return of_type("boolean");
  } else if constexpr (std::is_arithmetic_v<T>) {
    return of_type(std::is_integral_v<T> ? "integer" : "number");
  } else if constexpr (std::is_same_v<T, std::string>) {
    return of_type("string");
  } else if constexpr (std::is_same_v<T, Value>) {
    return of_type(Json::array({"boolean", "number", "string"}));
  } else if constexpr (std::is_same_v<T, Trial>) {
    return with(Json::object(), "$ref", "#/$defs/trial");
  } else if constexpr (json_detail::Optional<T>) {
    return or_null(schema_of<typename T::value_type>());
  } else if constexpr (json_detail::List<T>) {
    return with(of_type("array"), "items", schema_of<typename T::value_type>());
  } else if constexpr (json_detail::Map<T>) {
    return with(of_type("object"), "additionalProperties", schema_of<typename T::mapped_type>());
  } else {
    return struct_schema<T>();
  }
}

Json record_schema() {
  Json schema = struct_schema<Trial>();
  schema.update(Json::parse(R"({
    "if": {"properties": {"outcome": {"const": "pass"}}},
    "then": {"properties": {"failure": {"type": "null"}}},
    "else": {"required": ["failure"],
             "properties": {"failure": {"type": "object"}, "metrics": {"maxProperties": 0}}}
  })"));
  return schema;
}

Json schema_document(const std::string& title, const Json& schema) {
  Json document = with(Json::object(), "$schema", "https://json-schema.org/draft/2020-12/schema");
  document["title"] = title + " in a clrig run, format " + std::to_string(run_format);
  document["description"] = "docs/results.md says what the fields mean. Later releases may add fields.";
  document.update(schema);
  return document;
}

}  // namespace

Json manifest_schema() {
  Json schema = struct_schema<Manifest>();
  schema["properties"]["format"]["maximum"] = run_format;
  schema["$defs"]["trial"] = record_schema();
  return schema_document("run.json", schema);
}

Json trial_schema() {
  return schema_document("A line of trials.jsonl", record_schema());
}

}  // namespace clrig
