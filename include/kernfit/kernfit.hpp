// The whole public API.
#pragma once

#include "kernfit/device.hpp"
#include "kernfit/error.hpp"
#include "kernfit/files.hpp"
#include "kernfit/model.hpp"
#include "kernfit/table.hpp"
#include "kernfit/train.hpp"
