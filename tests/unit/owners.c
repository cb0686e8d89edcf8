#include "libcore/owner/resource_query.h"

#include "libcore/verbs/qp_stats_shm.h"
#include "tests/unit/check.h"

TEST(jobs_are_found_in_cgroups)
{
	static const char *const cases[][2] = {
		{ "0::/system.slice/slurmstepd.scope/job_4711/step_0/user/task_0", "4711" },
		{ "5:cpuset:/slurm/uid_1000/job_12/step_batch\n0::/", "12" },
		{ "0::/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod0a1b2c3d_0000_4000_8000_00000000abcd.slice/cri",
		  "0a1b2c3d-0000-4000-8000-00000000abcd" },
		{ "0::/kubepods/pod0a1b2c3d-0000-4000-8000-00000000abcd/ffff",
		  "0a1b2c3d-0000-4000-8000-00000000abcd" },
		{ "0::/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0/user/task_0",
		  "sEKNKTV3WPV500" },
		{ "0::/../../pod0a1b2c3d-0000-4000-8000-00000000abcd/ffff",
		  "0a1b2c3d-0000-4000-8000-00000000abcd" },
		{ "0::/../../../besteffort/pod0a1b2c3d000040008000000000000bcd/ffff",
		  "0a1b2c3d000040008000000000000bcd" },
		{ "0::/system.slice/slurmstepd.scope/system", "" },
		{ "0::/../libpod-0a1b2c3d000040008000000000000bcd0a1b2c3d.scope", "" },
		{ "0::/user.slice/job_runner.service", "" },
	};
	char job[48];

	for (size_t i = 0; i < RT_COUNT(cases); i++) {
		rt_job_of_cgroups(cases[i][0], job, sizeof(job));
		CHECK_TEXT(job, cases[i][1]);
	}
}

TEST(size_buckets_rise_without_gaps)
{
	CHECK(rt_size_bucket(0) == 0 && rt_size_bucket(UINT32_MAX) == RT_SIZE_BUCKETS - 1);
	for (uint32_t size = 1; size < 1 << 20; size++)
		CHECK(rt_size_bucket(size) - rt_size_bucket(size - 1) <= 1);
}
