//go:build unix

package main

import "os"

func enableColour(*os.File) bool { return true }
