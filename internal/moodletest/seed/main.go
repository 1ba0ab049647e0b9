// Command seed fills the disposable Moodle named by BEDEL_TEST_MOODLE with the
// tests' fixtures. Running it again changes nothing.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/bedel-mcp/bedel/internal/moodletest"
)

func main() {
	students := flag.Int("students", moodletest.LargeClass, "size of the large course; each size is a course of its own")
	sweeps := flag.Bool("sweeps", false, "also seed the two courses that have every kind of activity")
	flag.Parse()
	if err := seed(context.Background(), *students, *sweeps); err != nil {
		fmt.Fprintln(os.Stderr, "seed:", err)
		os.Exit(1)
	}
}

func seed(ctx context.Context, students int, sweeps bool) error {
	dir := os.Getenv(moodletest.Env)
	if dir == "" {
		return fmt.Errorf("set %s to the directory of a disposable Moodle", moodletest.Env)
	}
	site, err := moodletest.Connect(ctx, dir)
	if err != nil {
		return err
	}
	school, err := site.SeedSchool(ctx, students)
	if err != nil {
		return err
	}
	for _, c := range append(school.Small, school.Large) {
		fmt.Printf("%s\tcourse %d\t%d students\n", c.ShortName, c.ID, len(c.Students))
	}
	if sweeps {
		for _, fixture := range [][2]string{{moodletest.Allowed, moodletest.AllowedMark}, {moodletest.Forbidden, moodletest.ForbiddenMark}} {
			c, err := site.SeedCourse(ctx, fixture[0], fixture[1])
			if err != nil {
				return err
			}
			fmt.Printf("%s\tcourse %d\t%d activities\n", fixture[0], c.ID("course"), len(c.IDs("cmid")))
		}
	}
	fmt.Fprintf(os.Stderr, "Log in at %s as teacher or student1, with the password %s.\n", site.URL, moodletest.Password)
	return nil
}
