#include "lower/printing.hpp"

#include <utility>

#include "lower/subscript.hpp"

namespace stanpede::lower {
namespace {

// Gathers text and scalars into one message. A container needs a loop, so what came before it is written
// first.
class Writer {
 public:
  Writer(Emitter& emitter, ir::Site::Kind kind, Message start)
      : emitter_(emitter), kind_(kind), pending_(std::move(start)) {}

  // Gives the end of the message, which is still to be written.
  Message write(std::span<const Value> pieces) {
    for (const Value& piece : pieces) add(piece);
    return std::move(pending_);
  }

 private:
  void add(const Value& value) {
    if (rank_of(value.type) > 0) {
      add_container(value);
    } else if (value.type.base == Base::Tuple) {
      for (size_t k = 0; k < value.type.members.size(); ++k) {
        pending_.append(k == 0 ? "(" : ",");
        add(member(value, k));
      }
      pending_.append(")");
    } else if (value.type.base == Base::Complex) {
      pending_.append("(", value.leaves[0].store(emitter_), ",", value.leaves[1].store(emitter_), ")");
    } else if (value.leaves.empty()) {
      pending_.append(value.text);
    } else {
      pending_.append(scalar_of(emitter_, value));
    }
  }

  void add_container(const Value& container) {
    const auto comma = [&] {
      pending_.append(",");
      return flush();
    };
    pending_.append("[");
    flush();
    emitter_.loop(container.dims().front(), {}, [&](ir::Value* i, const ir::Values&) {
      emitter_.branch(emitter_.lt(emitter_.integer(0), i), comma, [] { return ir::Values{}; });
      add(element(emitter_, container, {i}));
      return flush();
    });
    pending_.append("]");
  }

  ir::Values flush() {
    emitter_.write(kind_, std::exchange(pending_, {}));
    return {};
  }

  Emitter& emitter_;
  ir::Site::Kind kind_;
  Message pending_;
};

}  // namespace

void print_line(Emitter& emitter, std::span<const Value> pieces) {
  emitter.write(ir::Site::Kind::Output,
                Writer(emitter, ir::Site::Kind::Output, {}).write(pieces).append("\n"));
}

void fail_unless(Emitter& emitter, ir::Site::Kind kind, ir::Value* condition, std::span<const Value> pieces) {
  if (condition->is(1)) return;
  emitter.require(kind, condition, continued(emitter, emitter.new_message(), pieces));
}

Message continued(Emitter& emitter, Message start, std::span<const Value> pieces) {
  return Writer(emitter, ir::Site::Kind::Message, std::move(start)).write(pieces);
}

}  // namespace stanpede::lower
