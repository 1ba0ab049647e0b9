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
	flag.Parse()
	if err := seed(context.Background(), *students); err != nil {
		fmt.Fprintln(os.Stderr, "seed:", err)
		os.Exit(1)
	}
}

func seed(ctx context.Context, students int) error {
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
	fmt.Fprintf(os.Stderr, "Log in at %s as teacher or student1, with the password %s.\n", site.URL, moodletest.Password)
	return nil
}
