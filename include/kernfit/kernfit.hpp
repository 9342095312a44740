// The whole public API.
#pragma once

#include "kernfit/array.hpp"
#include "kernfit/cluster.hpp"
#include "kernfit/curve.hpp"
#include "kernfit/device.hpp"
#include "kernfit/error.hpp"
#include "kernfit/files.hpp"
#include "kernfit/fit.hpp"
#include "kernfit/fit_many.hpp"
#include "kernfit/formula.hpp"
#include "kernfit/grid.hpp"
#include "kernfit/linalg.hpp"
#include "kernfit/model.hpp"
#include "kernfit/shards.hpp"
#include "kernfit/table.hpp"
#include "kernfit/train.hpp"
#include "kernfit/tune.hpp"
