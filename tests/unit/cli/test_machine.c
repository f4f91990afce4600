#include "cli/machine.h"

#include "base/units.h"
#include "support/unit.h"

static void put_file(const char *root, const char *name, const char *content)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    assert_int_equal(g_mkdir_with_parents(folder, 0700), 0);
    assert_true(g_file_set_contents(path, content, -1, NULL));
}

static void the_tightest_v2_limit_on_the_way_up_holds(void **state)
{
    put_file(*state, "proc/self/cgroup", "0::/pods/one\n");
    put_file(*state, "sys/fs/cgroup/pods/one/memory.max", "max\n");
    put_file(*state, "sys/fs/cgroup/pods/one/cpu.max", "50000 100000\n");
    put_file(*state, "sys/fs/cgroup/pods/memory.max", "268435456\n");
    put_file(*state, "sys/fs/cgroup/pods/cpu.max", "max 100000\n");
    machine_share share = machine_default_share(*state);
    assert_int_equal(share.threads, 1);
    assert_int_equal(share.memory, 128 * NV_MB);
}

static void v1_limits_hold_in_a_container_that_sees_only_its_own_cgroup(void **state)
{
    put_file(*state, "proc/self/cgroup", "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n");
    put_file(*state, "sys/fs/cgroup/memory/memory.limit_in_bytes", "134217728\n");
    put_file(*state, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
    put_file(*state, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    machine_share share = machine_default_share(*state);
    assert_int_equal(share.threads, 1);
    assert_int_equal(share.memory, 64 * NV_MB);
}

static void without_a_cgroup_memory_is_still_capped(void **state)
{
    machine_share share = machine_default_share(*state);
    assert_true(share.threads >= 1);
    assert_in_range(share.memory, 1, MAX(NV_GB, share.threads * 128 * NV_MB));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        unit_test_in_folder(the_tightest_v2_limit_on_the_way_up_holds),
        unit_test_in_folder(v1_limits_hold_in_a_container_that_sees_only_its_own_cgroup),
        unit_test_in_folder(without_a_cgroup_memory_is_still_capped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
