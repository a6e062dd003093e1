// okeditor.hpp: lets okeditor inspect, capture and edit a running Okinawa game. It needs C++17.
//
//     #include "okeditor.hpp"
//     okeditor::loop(stepCallback, drawCallback);  // in place of OkCore::loop
//
// Then run `okeditor attach -- ./game`, or start the game as usual and run `okeditor attach`.
// Only that call turns the link on. With OKEDITOR_NO_LINK defined, as for a release, the probe is not compiled at all,
// and what is left is okeditor::find, okeditor::place and the like, which the code that okeditor writes may call.
#pragma once

#include "okinawa_hierarchy.hpp"

#ifndef OKEDITOR_NO_LINK
#include "okinawa_probe.hpp"
#endif

namespace okeditor {

// Runs the engine's loop with the link on. `title` is how okeditor lists the game.
inline void loop(const OkCore::OkCoreCallback &stepCallback, const OkCore::OkCoreCallback &drawCallback,
                 [[maybe_unused]] const std::string &title = "Okinawa game") {
#ifdef OKEDITOR_NO_LINK
  OkCore::loop(stepCallback, drawCallback);
#else
  if (OkCore::getWindow() == nullptr) return OkCore::loop(stepCallback, drawCallback);
  detail::GameProbe probe(title);
  const detail::Listening listening(&probe);
  OkCore::loop(
      [&](float dt) {
        probe.step();
        if (stepCallback) stepCallback(dt);
      },
      [&](float dt) {
        probe.afterScene();
        if (drawCallback) drawCallback(dt);
        probe.afterWorld();
      });
#endif
}

} // namespace okeditor
