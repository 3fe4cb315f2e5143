// SPDX-License-Identifier: MIT
/* The default torus, for more nodes than a job can have. */
#include "lib/pami/ext/torus.h"

#include "selftests/support/job.h"

static const char *shape_of(size_t nr_nodes, size_t tasks_per_node)
{
	struct torus_shape shape = torus_default_shape(nr_nodes, tasks_per_node);
	static char text[256];
	int length = 0;

	for (size_t axis = 0; axis < shape.nr_axes; axis++)
		length += sprintf(text + length, "x%zu", shape.sizes[axis]);
	return text + 1;
}

TEST(nodes_are_spread_over_five_axes)
{
	EXPECT_STREQ("1x1x1x1x1x7", shape_of(1, 7));
	EXPECT_STREQ("13x1x1x1x1x2", shape_of(13, 2));
	EXPECT_STREQ("3x3x2x2x1x1", shape_of(36, 1));
	EXPECT_STREQ("4x4x4x4x2x16", shape_of(512, 16));
	EXPECT_STREQ("5x4x4x3x3x4", shape_of(720, 4));
}

TEST(every_node_has_a_place)
{
	for (size_t nr_nodes = 1; nr_nodes <= 4096; nr_nodes++) {
		struct torus_shape shape = torus_default_shape(nr_nodes, 3);
		size_t room = 1;

		for (size_t axis = 0; axis < shape.nr_axes; axis++)
			room *= shape.sizes[axis];
		ASSERT_EQ(3 * nr_nodes, room);
	}
}

TEST_HARNESS_MAIN
