#include "libcore/driver/driver.h"

const struct rt_driver rt_driver_mlx4 = {
	.classes = {
		{ RT_CLASS_RETRANSMITS, "*q_num_oos|*q_num_rnr|rq_num_dup|sq_num_to", .bits = 32 },
		{ RT_CLASS_APP_ERRORS, "sq_num_*|rq_num_*|num_cqovf", .bits = 32 },
	},
};
