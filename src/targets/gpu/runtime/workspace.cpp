#include "targets/gpu/runtime/workspace.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "targets/gpu/codegen/dialect.hpp"

namespace stanpede::targets::gpu {

Installation::Installation(std::shared_ptr<Driver> opened, const Translation& translation)
    : driver(std::move(opened)),
      routes(translation.routes),
      sites(translation.sites),
      module(driver->compile(translation.source)),
      data(driver->allocate(translation.data.words() + 1)) {
  for (const auto& [tensor, offset, bytes] : translation.data.entries()) {
    if (bytes > 0) driver->write(*data, offset, tensor->bytes(), bytes);
  }
}

Workspace::Workspace(const Installation& installation, int slots) : installation_(installation) {
  int64_t work = 1;
  int64_t in = 1;
  int64_t out = 1;
  for (const Route& route : installation.routes) {
    work = std::max(work, route.work_for(slots));
    in = std::max(in, route.words_in * slots);
    out = std::max(out, route.words_out * slots);
  }
  work_ = installation.driver->allocate(work);
  inbox_ = installation.driver->allocate_mailbox(in);
  outbox_ = installation.driver->allocate_mailbox(out);
}

std::span<double> Workspace::inbox(int route, int slot) {
  const int64_t words = installation_.routes[route].words_in;
  return inbox_->host().subspan(slot * words, words);
}

std::span<const double> Workspace::outbox(int route, int slot) {
  const int64_t words = installation_.routes[route].words_out;
  return outbox_->host().subspan(slot * words, words - 1);
}

ir::SitePtr Workspace::failure(int route, int slot) {
  const int64_t words = installation_.routes[route].words_out;
  return failure_in(outbox_->host().subspan(slot * words, words), installation_.sites);
}

void Workspace::run(int route, int count) {
  if (count == 0) return;
  auto& [prepared_count, trip] = trips_[route];
  if (prepared_count != count) trip = prepare(installation_.routes[route], count);
  prepared_count = count;
  const CardTurn turn(installation_.driver->turns);
  trip->start();
  trip->finish();
}

std::unique_ptr<Trip> Workspace::prepare(const Route& route, int count) {
  return installation_.driver->prepare(along(route, {.module = installation_.module.get(),
                                                     .data = installation_.data.get(),
                                                     .work = work_.get(),
                                                     .inbox = inbox_.get(),
                                                     .outbox = outbox_.get(),
                                                     .chains = count}));
}

Itinerary along(const Route& route, Itinerary itinerary) {
  const int count = itinerary.chains;
  itinerary.words_in = std::max<size_t>(1, route.words_in * count);
  itinerary.words_out = route.words_out * count;
  itinerary.words_of_work = route.words_of_work;
  for (const Kernel& kernel : route.kernels) {
    const int mates = std::min<int>(kernel.mates, std::bit_ceil(unsigned(count)));
    itinerary.launches.push_back(
        {.module = itinerary.module,
         .kernel = kernel.name,
         .arguments = {itinerary.data, itinerary.work, itinerary.inbox, itinerary.outbox},
         .groups = {(count + mates - 1) / mates, kernel.groups},
         .threads = {mates, kernel.lanes},
         .calls = kernel.calls});
  }
  return itinerary;
}

ir::SitePtr failure_in(std::span<const double> outbox, const std::vector<ir::SitePtr>& sites) {
  int32_t site = 0;
  std::memcpy(&site, &outbox.back(), sizeof site);
  return site == kNoFailure ? nullptr : sites.at(site);
}

}  // namespace stanpede::targets::gpu
