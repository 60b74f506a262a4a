#pragma once

#include "base/observer.h"
#include "base/resources.h"
#include "results/report.h"

namespace elek {

// What every part of one command shares.
struct Session {
  const Resources& resources;
  Observer& observer;
  Report& report;
};

}  // namespace elek
