#include "lower/subscript.hpp"

#include <algorithm>

namespace stanpede::lower {

Subscript::Subscript(Emitter& emitter, const Value& container, std::string_view name)
    : emitter_(emitter), origin_(emitter.origin()), name_(name) {
  if (container.leaves.empty()) emitter.fault("cannot index " + to_string(container.type));
  sizes_.assign(container.dims().begin(), container.dims().begin() + rank_of(container.type));
}

void Subscript::pick(ir::Value* index, std::string_view from) {
  ir::Value* size = next_size();
  guard_index(index, size, emitter_.boolean(false), from);
  axes_.push_back({size, emitter_.plus(index, -1)});
}

void Subscript::slice(ir::Value* first, ir::Value* last) {
  ir::Value* size = next_size();
  ir::Value* from = first ? first : emitter_.integer(1);
  ir::Value* count = first || last ? emitter_.span(from, last ? last : size) : size;
  for (ir::Value* bound : {first, last}) {
    if (bound) guard_index(bound, size, emitter_.eq(count, emitter_.integer(0)));
  }
  axes_.push_back({size, emitter_.plus(from, -1), count});
}

void Subscript::gather(Leaf indexes, std::string_view from) {
  ir::Value* count = indexes.dims().front();
  axes_.push_back({next_size(), nullptr, count, std::move(indexes), from});
}

Value Subscript::read(const Value& container) const {
  const auto is_whole = [](const Axis& axis) {
    return axis.count == axis.size && axis.start && axis.start->is(0);
  };
  if (std::all_of(axes_.begin(), axes_.end(), is_whole)) return container;

  Value selection{selected_type(container.type), {}, container.is_parameter};
  for (const Leaf& leaf : container.leaves) {
    ir::Values dims;
    for (const Axis& axis : axes_) {
      if (axis.count) dims.push_back(axis.count);
    }
    dims.insert(dims.end(), leaf.dims().begin() + axes_.size(), leaf.dims().end());
    selection.leaves.push_back(
        Leaf::view(leaf.scalar(), std::move(dims),
                   [*this, leaf](const ir::Values& indexes) { return leaf.at(emitter_, source(indexes)); }));
  }
  return selection;
}

// A gathered index is guarded here, next to its use, since a guard protects only its own block.
ir::Values Subscript::source(const ir::Values& indexes) const {
  ir::Values places;
  auto next = indexes.begin();
  for (const Axis& axis : axes_) {
    if (axis.gathered) {
      const Emitter::Blame blame(emitter_, origin_);
      ir::Value* index = axis.gathered->at(emitter_, {*next++});
      guard_index(index, axis.size, emitter_.boolean(false), axis.gathered_from);
      places.push_back(emitter_.plus(index, -1));
    } else {
      places.push_back(axis.count ? emitter_.add(axis.start, *next++) : axis.start);
    }
  }
  places.insert(places.end(), next, indexes.end());
  return places;
}

ir::Value* Subscript::next_size() const {
  if (axes_.size() == sizes_.size()) emitter_.fault("too many indexes");
  return sizes_[axes_.size()];
}

void Subscript::guard_index(ir::Value* index, ir::Value* size, ir::Value* is_unused,
                            std::string_view from) const {
  ir::Value* in_range = emitter_.both(emitter_.le(emitter_.integer(1), index), emitter_.le(index, size));
  emitter_.guard(emitter_.either(is_unused, in_range), "index ", index, name_.empty() ? "" : " of ", name_,
                 " is out of range: it must be between 1 and ", size, from.empty() ? "" : ", and comes from ",
                 from);
}

Type Subscript::selected_type(Type container) const {
  const auto is_dropped = [&](size_t k) { return k < axes_.size() && !axes_[k].count; };
  const int rows = container.array_rank;
  for (int k = 0; k < rows; ++k) container.array_rank -= is_dropped(k);

  Type base{container.base};
  if (is_dropped(rows)) {
    base = indexed_type(base, is_dropped(rows + 1) ? 2 : 1);
  } else if (is_dropped(rows + 1)) {
    base.base = base.base == Base::Matrix ? Base::Vector : Base::ComplexVector;
  }
  container.base = base.base;
  return container;
}

void Place::narrow(Subscript subscript) {
  part_ = subscript.read(part_);
  subscripts_.push_back(std::move(subscript));
}

void Place::narrow_to_member(int k) {
  first_leaf_ += first_leaf(part_.type, k);
  part_ = member(part_, k);
}

Value Place::write(Emitter& emitter, const Value& value) const {
  const auto locate = [&](ir::Values indexes) {
    for (auto subscript = subscripts_.rbegin(); subscript != subscripts_.rend(); ++subscript) {
      indexes = subscript->source(indexes);
    }
    return indexes;
  };
  // The value may be a view of the variable itself, which must not outlive the first write.
  const Value copy = materialize(emitter, value);
  Value written = variable_;
  for (size_t k = 0; k < copy.leaves.size(); ++k) {
    const Leaf& source = copy.leaves[k];
    Leaf& leaf = written.leaves[first_leaf_ + k];
    if (is_indexed()) {
      const auto element = [&](const ir::Values& indexes) { return source.at(emitter, indexes); };
      leaf = Leaf(overwrite(emitter, leaf.store(emitter), source.dims(), element, locate), leaf.dims());
    } else {
      leaf = source;
    }
  }
  return written;
}

Value element(Emitter& emitter, const Value& container, const ir::Values& indexes) {
  if (indexes.empty()) return container;
  Value selection{indexed_type(container.type, indexes.size()), {}, container.is_parameter};
  for (const Leaf& leaf : container.leaves) {
    selection.leaves.push_back(Leaf::view(leaf.scalar(),
                                          {leaf.dims().begin() + indexes.size(), leaf.dims().end()},
                                          [&emitter, leaf, indexes](const ir::Values& rest) {
                                            ir::Values all = indexes;
                                            all.insert(all.end(), rest.begin(), rest.end());
                                            return leaf.at(emitter, all);
                                          }));
  }
  return selection;
}

ir::Value* overwrite(Emitter& emitter, ir::Value* array, const ir::Values& dims, const Leaf::Element& element,
                     const std::function<ir::Values(const ir::Values&)>& place) {
  ir::Values indexes;
  const std::function<ir::Value*(ir::Value*)> write = [&](ir::Value* before) {
    if (indexes.size() == dims.size()) {
      const ir::Values position = place(indexes);
      return emitter.update(before, position, element(indexes));
    }
    const auto step = [&](ir::Value* i, const ir::Values& carries) {
      indexes.push_back(i);
      ir::Value* after = write(carries.front());
      indexes.pop_back();
      return ir::Values{after};
    };
    return emitter.loop(dims[indexes.size()], {before}, step).front();
  };
  return write(array);
}

}  // namespace stanpede::lower
