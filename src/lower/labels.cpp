#include "lower/labels.hpp"

#include <algorithm>

#include "ir/views.hpp"
#include "lower/expander.hpp"
#include "lower/printing.hpp"

namespace stanpede::lower {
namespace {

bool is_empty(const Message& message) { return message.text.front().empty(); }

bool can_show(const Emitter& emitter, const ir::Values& scalars) {
  return std::ranges::all_of(scalars, [&](const ir::Value* scalar) { return emitter.in_scope(scalar); });
}

}  // namespace

const Label* label_of(const Value& value) {
  if (!value.label) return nullptr;
  const std::optional<Leaf>& leaf = value.label->leaf;
  return !leaf || (!value.leaves.empty() && leaf->same_as(value.leaves.front())) ? value.label.get()
                                                                                 : nullptr;
}

void attach(Value& value, Label label) {
  label.leaf = value.leaves.empty() ? std::nullopt : std::optional(value.leaves.front());
  value.label = std::make_shared<const Label>(std::move(label));
}

Value as_element(Value value, const Value& container, const ir::Values& indexes) {
  if (indexes.empty()) return value;
  Label label = label_of(container) ? *label_of(container) : Label();
  label.position.insert(label.position.end(), indexes.begin(), indexes.end());
  attach(value, std::move(label));
  return value;
}

void append_position(Emitter& emitter, Message& message, std::span<ir::Value* const> indexes) {
  for (size_t k = 0; k < indexes.size(); ++k)
    message.append(k == 0 ? "[" : ", ", emitter.plus(indexes[k], 1));
  if (!indexes.empty()) message.append("]");
}

// An integer that the compiler reads becomes a constant, which no longer shows where it came from.
void Expander::label_datum(Value& value, std::string_view variable, const ir::Values& indexes) {
  Label label;
  append_position(emitter_, label.source.append(variable), indexes);
  label.source.append(" in the ", spelling(unit_.constants.variables.at(variable).block));
  attach(value, std::move(label));
}

// Empty unless the value is a variable of the data, or an element of one, as it stands there.
Message Expander::source_of(Value value) {
  if (value.leaves.size() == 1 && !value.leaves.front().is_view()) {
    const ir::Value* read = value.leaves.front().store(emitter_);
    if (read->is(ir::Op::ToReal)) read = read->def->operands.front();
    const auto element = ir::defined_by<ir::IndexOp>(read);
    for (const auto& [name, variable] : data_) {
      if (variable.leaves.size() != 1 || read->is_constant()) continue;
      const ir::Value* stored = variable.leaves.front().store(emitter_);
      if (stored == read) label_datum(value, name, {});
      if (element && stored == element->array()) label_datum(value, name, element->indexes());
    }
  }
  return label_of(value) ? label_of(value)->source : Message();
}

// In check_foo(name, x, ...), what is known of x passes to the name, which the message starts with.
void Expander::label_name(std::vector<Value>& args) {
  if (!unit_.names_elements || args.size() < 2 || !args[0].type.is(Base::String)) return;
  Label label = label_of(args[0]) ? *label_of(args[0]) : Label();
  if (const Label* own = label_of(args[1]))
    label.position.insert(label.position.end(), own->position.begin(), own->position.end());
  if (Message source = source_of(args[1]); !is_empty(source)) label.source = std::move(source);
  if (!can_show(emitter_, label.position) || !can_show(emitter_, label.source.shown)) label = {};
  attach(args[0], std::move(label));
  args[1].label = nullptr;
}

// check__(condition, pieces...), with the position after the first piece, and the source last.
void Expander::check(ir::Value* condition, std::span<const Value> pieces) {
  if (condition->is(1)) return;
  if (!unit_.names_elements || pieces.empty())
    return fail_unless(emitter_, ir::Site::Kind::Reject, condition, pieces);
  Label label = label_of(pieces.front()) ? *label_of(pieces.front()) : Label();
  // A message that starts with no argument's name is about the first number that it shows.
  const auto number = std::ranges::find_if(pieces, [](const Value& piece) { return !piece.leaves.empty(); });
  if (!pieces.front().label && number != pieces.end()) label.source = source_of(*number);

  Message message = continued(emitter_, emitter_.new_message(), pieces.first(1));
  append_position(emitter_, message, label.position);
  message = continued(emitter_, std::move(message), pieces.subspan(1));
  // A declaration's check has the variable's name already.
  const std::string& source = label.source.text.front();
  const bool is_named = source.substr(0, source.find_first_of(" [")) == pieces.front().text;
  if (!source.empty() && !is_named && can_show(emitter_, label.source.shown))
    message.append(". It is ", label.source, ".");
  emitter_.require(ir::Site::Kind::Reject, condition, message);
}

}  // namespace stanpede::lower
