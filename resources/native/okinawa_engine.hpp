// Okinawa's headers. Its early versions are included without the folder "okinawa", and have no materials or culling.
#pragma once

#if __has_include("okinawa/core/core.hpp")
#include "okinawa/core/core.hpp"
#include "okinawa/item/group.hpp"
#include "okinawa/item/item.hpp"
#include "okinawa/scene/scene.hpp"
#else
#include "core/core.hpp"
#include "item/group.hpp"
#include "item/item.hpp"
#include "scene/scene.hpp"
#endif

#if __has_include("okinawa/item/material.hpp")
#include "okinawa/item/material.hpp"
#define OKEDITOR_HAS_MATERIALS
#endif

#if __has_include("okinawa/math/frustum.hpp")
#include "okinawa/math/frustum.hpp"
#define OKEDITOR_HAS_FRUSTUM
#endif
