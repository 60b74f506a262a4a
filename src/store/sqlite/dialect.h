#pragma once

#include "store/dialect.h"

namespace elek::sqlite {

const Dialect& dialect();

}  // namespace elek::sqlite
